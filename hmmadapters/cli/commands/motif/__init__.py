"""`hmmadapters motif`: build, discover, describe and search for DNA motifs."""

import typer

from . import discovering, making, searching

app = typer.Typer(name="motif", help="DNA motifs: build, discover and scan.")
for command in (*making.COMMANDS, *discovering.COMMANDS, *searching.COMMANDS):
    app.command()(command)  # type: ignore[type-var]

COMMANDS = [app]
