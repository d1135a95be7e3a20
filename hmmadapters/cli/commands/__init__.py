"""One thin module a command. Each lists what it adds in `COMMANDS`, and a group of subcommands as a Typer app."""
