"""`search`: stream targets past profiles, on threads or on other machines, and rank what is found."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, product
from typing import Any

import numpy as np

from ...core.alphabets import PROTEIN
from ...core.errors import InputError, located
from ...engine.parallel import map_in_order
from ...engine.profile.forward import spans_of
from ...formats.hmmer import CUTOFFS, cutoff_scores
from ...inference.cluster.workers import Parcel, Workers
from . import filters as filtering
from .hits import Hit
from .model import Profile, check_names
from .modes import Mode, check_mode
from .scoring import score_spans
from .targets import Targets, batches
from .windows import longest_hit, pieces_of, search_piece, without_repeats

_PARTS_AT_ONCE, _TASKS_AT_ONCE = 64, 4096  # a part has a million residues, and a task is one profile on one part


@dataclass(frozen=True)
class _Query:
    profile: Profile
    longest: int  # for nucleotides, the length of the longest match
    mode: str
    use_filters: bool

    def run(self, part: Any) -> list[Hit]:
        with located(f"profile {self.profile.name!r}"):
            if self.longest:
                return search_piece(self.profile, self.longest, part, self.mode, self.use_filters)
            return self._protein_hits(part)

    def _protein_hits(self, part: Targets) -> list[Hit]:
        bounds, hits = part.bounds, []
        chosen = (
            filtering.survivors(self.profile, part.codes, bounds) if self.use_filters else np.diff(bounds).nonzero()[0]
        )
        if not len(chosen):
            return []
        spans = spans_of(bounds[chosen], bounds[chosen + 1])
        for scored in score_spans(self.profile, self.mode, part.codes, spans, spans[:, 0]):
            index, length = chosen[scored.span], int(spans[scored.span, 2])
            hits.append(Hit(self.profile.name, part.names[index], part.descriptions[index], length, "+", *scored[1:]))
        return hits


def search(
    profiles: Profile | Iterable[Profile],
    targets: Any,
    *,
    max_e_value: float = 10.0,
    cutoff: str | None = None,
    mode: Mode = "local",
    filters: bool = True,
    n_trials: float | None = None,
    threads: int | None = None,
    executor: Any = None,
    on_progress: Callable[[str, float], None] | None = None,
) -> list[Hit]:
    """The hits of each profile in turn, best first.

    Args:
        targets: a `pathlib.Path` to FASTA, which is streamed; `Targets`; a mapping from names; a list; or a sequence.
        cutoff: "GA", "TC" or "NC" reports by those scores of each profile, as Pfam sets them, and not by E-value.
        filters: False scores every target in full, which is some hundred times slower.
        n_trials: what P-values are multiplied by. By default it is the number of proteins; for DNA, the number of
            the longest matches that fit into both strands.
        executor: a `concurrent.futures.Executor` or a Dask client, whose workers share the targets.
        on_progress: called with a target's name and the residues read since the last call.
    """
    check_mode(mode)
    if not max_e_value > 0 or not (n_trials is None or 0 < n_trials < np.inf):
        raise InputError("the largest E-value and the number of trials must be above 0")
    queries = [_query(profile, mode, filters) for profile in _of_one_kind(profiles)]
    thresholds = [_thresholds(query.profile, cutoff) for query in queries]
    n_targets = n_residues = 0

    def parts() -> Iterator[Any]:
        nonlocal n_targets, n_residues
        longest = max(query.longest for query in queries)
        for batch in batches(targets, queries[0].profile.alphabet):
            n_targets, n_residues = n_targets + len(batch), n_residues + len(batch.codes)
            yield from pieces_of(batch, longest) if longest else [batch]
            if on_progress:
                on_progress(batch.names[-1], len(batch.codes))

    found: list[list[Hit]] = [[] for _ in queries]
    for index, hits in enumerate(_results(queries, parts(), threads, executor)):
        found[index % len(queries)] += hits
    reported = []
    for query, hits, threshold in zip(queries, found, thresholds, strict=True):
        hits = list(without_repeats(hits)) if query.longest else hits
        size = n_trials or (max(2 * n_residues / query.longest, 1) if query.longest else n_targets)
        kept = _above(hits, *threshold) if threshold else (hit for hit in hits if hit.p_value * size <= max_e_value)
        reported += sorted((hit._replace(n_trials=size) for hit in kept), key=lambda hit: -hit.score)
    return reported


def _of_one_kind(profiles: Profile | Iterable[Profile]) -> list[Profile]:
    listed = [profiles] if isinstance(profiles, Profile) else list(profiles) if isinstance(profiles, Iterable) else []
    if not listed or not all(isinstance(profile, Profile) for profile in listed):
        raise InputError("give a profile or a list of them, from `read` or `build`")
    check_names(listed)
    for profile in listed:
        if len(profile.alphabet) != len(listed[0].alphabet):
            raise InputError(f"{listed[0]} and {profile} cannot search the same targets")
    return listed


def _query(profile: Profile, mode: str, use_filters: bool) -> _Query:
    longest = 0 if profile.alphabet == PROTEIN else longest_hit(profile)
    return _Query(profile if profile.calibration else profile.calibrated(), longest, mode, use_filters)


def _thresholds(profile: Profile, cutoff: str | None) -> tuple[float, float] | None:
    """The lowest scores of a hit and of a domain."""
    if cutoff is None:
        return None
    if cutoff.upper() not in CUTOFFS:
        raise InputError(f"the cutoff must be GA, TC or NC, not {cutoff!r}")
    if (scores := cutoff_scores(profile.notes.get(cutoff.upper(), ""))) is None:
        raise InputError(f"profile {profile.name!r} has no {cutoff.upper()} cutoff")
    return scores if profile.alphabet == PROTEIN else (scores[0], scores[0])  # in DNA a hit is one domain


def _above(hits: list[Hit], lowest: float, lowest_domain: float) -> Iterator[Hit]:
    for hit in hits:
        if hit.score >= lowest:
            yield hit._replace(
                domains=tuple(domain for domain in hit.domains if domain.score >= lowest_domain),
                below_cutoff=tuple(domain for domain in hit.domains if domain.score < lowest_domain),
            )


def _results(
    queries: list[_Query], parts: Iterator[Targets], threads: int | None, executor: Any
) -> Iterator[list[Hit]]:
    """For each part in turn, the hits of each query."""
    if executor is not None:
        yield from chain.from_iterable(Workers(executor).map(partial(_run_all, queries, threads), map(Parcel, parts)))
    while group := list(islice(parts, min(_PARTS_AT_ONCE, 1 + _TASKS_AT_ONCE // len(queries)))):
        yield from map_in_order(lambda task: task[1].run(task[0]), list(product(group, queries)), threads)


def _run_all(queries: list[_Query], threads: int | None, part: Any) -> list[list[Hit]]:
    return list(map_in_order(lambda query: query.run(part), queries, threads or 1))
