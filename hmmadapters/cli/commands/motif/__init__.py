"""`hmmadapters motif`: build, discover, describe and search for DNA motifs."""

import typer

from . import describing, making, searching

app = typer.Typer(name="motif", help="DNA motifs: build, discover and scan.")
for command in (*making.COMMANDS, *searching.COMMANDS, *describing.COMMANDS):
    app.command()(command)  # type: ignore[type-var]

COMMANDS = [app]
