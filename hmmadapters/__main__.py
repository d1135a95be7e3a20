"""`python -m hmmadapters`."""

from .cli import main

main()
