"""`hmmadapters motif`: build, discover, describe and search for DNA motifs."""

import typer

from . import describing, discovering, making, searching

app = typer.Typer(name="motif", help="DNA motifs: build, discover and scan.")
for command in (*making.COMMANDS, *discovering.COMMANDS, *searching.COMMANDS, *describing.COMMANDS):
    app.command()(command)  # type: ignore[type-var]

COMMANDS = [app]
