# TEMPORARY
# ruff: noqa: F401
from . import Column
