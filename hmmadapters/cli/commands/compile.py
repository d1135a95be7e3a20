"""`hmmadapters compile`: fill the kernel cache, as when an image is built."""

import sys
from typing import Annotated

import typer

from ...core.errors import InputError
from ..options import Threads


def compile(
    areas: Annotated[
        list[str] | None,
        typer.Argument(metavar="[AREA]...", show_default="all", help="`verbs`, or a command such as cpg or profile."),
    ] = None,
    portable: Annotated[
        bool, typer.Option("--portable", help="Also compile for any x86 processor with AVX2, and any with AVX-512.")
    ] = False,
    threads: Threads = None,
) -> None:
    """Compile the usual kernels now, so that later runs need not. Run it when you build a container's image."""
    from ...engine import cache
    from ...engine.parallel import map_in_order
    from ..warm_up import AREAS, warm_up

    if unknown := [area for area in areas or () if area not in AREAS]:
        raise InputError(f"there is no area {unknown[0]!r}; the areas are {', '.join(AREAS)}")
    if (folder := cache.writable_folder()) is None:
        raise InputError("no cache folder is writable; name one in NUMBA_CACHE_DIR")
    targets: dict[str, dict[str, str]] = {"this processor": {}} | (cache.portable_targets() if portable else {})
    jobs = [(area, target) for target in targets for area in areas or AREAS]

    def run(job: tuple[str, str]) -> str:
        warm_up(job[0], targets[job[1]])
        return "Compiled {} for {}".format(*job)

    for line in map_in_order(run, jobs, threads):
        print(line, file=sys.stderr)
    print(f"The kernels are in {folder}", file=sys.stderr)


COMMANDS = [compile]
