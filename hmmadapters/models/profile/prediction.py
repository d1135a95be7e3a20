"""`search`: the sequences that match each profile, ranked."""

import math
from collections.abc import Iterable
from typing import Any

from ...core.alphabets import PROTEIN
from ...core.errors import InputError
from ...core.progress import Progress, reporting
from .hits import Hits, Thresholds
from .model import Profile
from .modes import Mode, check_mode
from .pipeline import compare
from .windows import longest_hit


def search(
    profiles: Profile | Iterable[Profile],
    targets: Any,
    *,
    mode: Mode = "local",
    filters: bool = True,
    megabases: float | None = None,
    threads: int | None = None,
    executor: Any = None,
    progress: Progress = False,
    **thresholds: Any,
) -> Hits:
    """The hits of each profile in turn, best first.

    Args:
        targets: a `pathlib.Path` to FASTA, which is streamed; `Targets`; a mapping from names; a list; or a sequence.
        filters: False scores every target in full, which is some hundred times slower.
        megabases: for the E-values of DNA, the length of one strand of all targets. By default it is counted.
        executor: a `concurrent.futures.Executor` or a Dask client, whose workers share the targets.
        thresholds: the attributes of `Thresholds`, such as `max_e_value` and `cutoff`.
    """
    check_mode(mode)
    limits = Thresholds(**thresholds)
    listed = _checked(profiles, limits)
    is_protein, hits = listed[0].alphabet == PROTEIN, Hits()
    if megabases is not None and (is_protein or limits.n_trials or not 0 < megabases < math.inf):
        raise InputError("megabases must be above 0, and are only for DNA, in place of a number of trials")
    with reporting(progress) as report:
        compared = compare(listed, targets, mode, filters, threads, executor, report)
    n_bases = 2 * (megabases * 1e6 if megabases else compared.n_residues)
    for profile, found in zip(listed, compared.hits, strict=True):
        hits += limits.reported(
            found, listed, compared.n_targets if is_protein else max(n_bases / longest_hit(profile), 1)
        )
    return hits


def _checked(profiles: Profile | Iterable[Profile], limits: Thresholds) -> list[Profile]:
    listed = [profiles] if isinstance(profiles, Profile) else list(profiles) if isinstance(profiles, Iterable) else []
    if not listed or not all(isinstance(profile, Profile) for profile in listed):
        raise InputError("give a profile or a list of them, from `read` or `build`")
    for profile in listed:
        limits.of(profile)  # a missing cutoff should not cost a search
        if len(profile.alphabet) != len(listed[0].alphabet):
            raise InputError(f"{listed[0]} and {profile} cannot search the same targets")
    return listed
