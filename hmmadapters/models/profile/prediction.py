"""`search` ranks the sequences that match each query, and `scan` the profiles that match each sequence.

Both stream the targets past the profiles, on threads or on other machines.
"""

import math
import operator
import os
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.alphabets import PROTEIN
from ...core.errors import InputError, check_count, located
from ...core.progress import Progress, Report, reporting
from ...engine.parallel import map_in_order
from ...engine.profile.forward import spans_of
from ...inference.cluster.workers import Parcel, Workers
from ..streaming import map_stream
from .filters import survivors
from .hits import Domain, Hit, Hits, Thresholds
from .model import Profile
from .modes import Mode, check_mode
from .queries import as_profiles, rebuilt
from .scoring import score_spans
from .targets import BATCH, Targets, target_batches
from .windows import longest_hit, pieces_of, search_piece, without_repeats

_ITERATED_INCLUSION = {"include_e_value": 0.001, "include_domain_e_value": 0.001}  # as in jackhmmer
_MOST_SHARED = 10  # residues, or a quarter of the shorter domain, that neighbours in an architecture may share
_MOST_BATCHES = 4  # in a part. With many profiles, larger parts still keep every thread busy
_PARTS_AT_ONCE, _TASKS_AT_ONCE = 32, 4096  # a task is one profile on one part


def search(
    profiles: Any,
    targets: Any,
    *,
    iterations: int = 1,
    mode: Mode = "local",
    filters: bool = True,
    megabases: float | None = None,
    threads: int | None = None,
    executor: Any = None,
    progress: Progress = False,
    **thresholds: Any,
) -> Hits:
    """The hits of each query in turn, best first, as from hmmsearch, nhmmer, phmmer or jackhmmer.

    Args:
        profiles: the queries: one profile or several, sequences (see `from_sequences`), or a `pathlib.Path` to either.
        targets: a `pathlib.Path` to FASTA, which is streamed; `Targets`; a mapping from names; a list; or a sequence.
        iterations: the most rounds. Each searches with a profile of the hits that the last included, by default at
            an E-value of 0.001. A query is done when a round includes nothing new.
        filters: False scores every target in full, which is some hundred times slower.
        megabases: for the E-values of DNA, the length of one strand of all targets. By default it is counted.
        executor: a `concurrent.futures.Executor` or a Dask client, whose workers share the targets.
        thresholds: the attributes of `Thresholds`, such as `max_e_value` and `cutoff`.
    """
    check_count("iterations", iterations)
    limits = Thresholds(**(_ITERATED_INCLUSION | thresholds if iterations > 1 else thresholds))
    queries = as_profiles(profiles, threads)
    alphabet, current = queries[0].alphabet, list(queries)
    if megabases is not None and (alphabet == PROTEIN or limits.n_trials or not 0 < megabases < math.inf):
        raise InputError("megabases must be above 0, and are only for DNA, in place of a number of trials")
    if iterations > 1 and limits.cutoff:
        raise InputError("a cutoff belongs to one profile, so it cannot be used with iterations")
    if iterations > 1 and not (isinstance(targets, os.PathLike) and Path(targets).is_file()):
        targets = Targets.of(targets, alphabet)  # a pipe or a generator can be read only once

    def ranked(index: int, compared: Compared) -> list[Hit]:
        n_bases = 2 * (megabases * 1e6 if megabases else compared.n_residues)
        size = compared.n_targets if alphabet == PROTEIN else max(n_bases / longest_hit(current[index]), 1)
        return limits.reported(compared.hits[index], current, lambda _: size)

    found: list[list[Hit]] = [[] for _ in queries]
    active = list(range(len(queries)))
    with reporting(progress) as report:
        pipeline = Pipeline(limits, mode, filters, threads, executor, report)
        for rounds_left in reversed(range(iterations)):
            compared, before = pipeline.compare({index: current[index] for index in active}, targets), list(found)
            for index in active:
                found[index] = ranked(index, compared)
            if not (active := [index for index in active if rounds_left and _has_grown(before[index], found[index])]):
                break
            models = map_in_order(lambda index: rebuilt(queries[index], found[index]), active, threads)
            for index, model in zip(active, models, strict=True):
                current[index] = model
    return Hits(chain.from_iterable(found), current)


def _has_grown(before: list[Hit], after: list[Hit]) -> bool:
    """Whether a round has included another target, or more domains."""
    old, new = (
        [hit.target_index for hit in hits for domain in hit.domains if domain.is_included] for hits in (before, after)
    )
    return len(new) > len(old) or not set(new) <= set(old)


def scan(
    profiles: Any,
    sequences: Any,
    *,
    architecture: bool = False,
    mode: Mode = "local",
    filters: bool = True,
    threads: int | None = None,
    executor: Any = None,
    progress: Progress = False,
    **thresholds: Any,
) -> Hits:
    """The hits of each sequence in turn, best first, as from hmmscan. E-values count the profiles.

    In a `Hit`, the sequence is still the `target`. The other arguments are those of `search`.

    Args:
        architecture: keep only the included domains that overlap no stronger one, with hits in the sequence's order.
    """
    limits, listed = Thresholds(**thresholds), as_profiles(profiles, threads)
    with reporting(progress) as report:
        pipeline = Pipeline(limits, mode, filters, threads, executor, report)
        compared = pipeline.compare(dict(enumerate(listed)), sequences)
    by_sequence, hits = defaultdict(list), Hits((), listed)
    for hit in chain.from_iterable(compared.hits.values()):
        by_sequence[hit.target_index].append(hit)

    def trials(hit: Hit) -> float:
        profile: Profile = listed[hit.profile_index]
        n_windows = 1 if profile.alphabet == PROTEIN else max(2 * hit.target_length / longest_hit(profile), 1)
        return len(listed) * n_windows

    for index in sorted(by_sequence):
        ranked = limits.reported(by_sequence[index], listed, trials, is_scan=True)
        hits += _architecture(ranked) if architecture else ranked
    return hits


def _architecture(hits: list[Hit]) -> list[Hit]:
    """One sequence's hits, with each domain that loses to a stronger one moved to `below_cutoff`."""
    included = [(domain, index) for index, hit in enumerate(hits) for domain in hit.domains if domain.is_included]
    placed: list[Domain] = []  # in order, so that only the neighbours of a newcomer need a look
    kept = defaultdict(list)
    for domain, index in sorted(included, key=lambda each: (each[0].p_value, -each[0].score)):
        at = bisect(placed, domain.aligned_start, key=attrgetter("aligned_start"))
        if not any(_clash(domain, other) for other in placed[max(at - 1, 0) : at + 1]):
            placed.insert(at, domain)
            kept[index].append(domain)
    resolved = []
    for index, domains in kept.items():
        lost = tuple(domain for domain in hits[index].domains if domain not in domains)
        resolved.append(
            hits[index]._replace(domains=tuple(sorted(domains)), below_cutoff=hits[index].below_cutoff + lost)
        )
    return sorted(resolved, key=lambda hit: hit.domains[0].aligned_start)


def _clash(one: Domain, other: Domain) -> bool:
    shared = min(one.aligned_end, other.aligned_end) - max(one.aligned_start, other.aligned_start)
    return shared > min(_MOST_SHARED, *((each.aligned_end - each.aligned_start) / 4 for each in (one, other)))


class Compared(NamedTuple):
    hits: dict[int, list[Hit]]  # of each profile: all that passed the filters
    n_targets: int
    n_residues: int


@dataclass(frozen=True)
class _Query:
    profile: Profile
    index: int
    longest: int  # for nucleotides, the length of the longest match
    mode: str
    use_filters: bool
    lowest: float | None  # the score that a hit needs, if that is known

    def run(self, part: Any) -> list[Hit]:
        with located(f"profile {self.profile.name!r}"):
            if self.longest:
                return search_piece(self.profile, self.index, self.longest, part, self.mode, self.use_filters)
            return self._protein_hits(part)

    def _protein_hits(self, part: Targets) -> list[Hit]:
        bounds, hits = part.bounds, []
        chosen = survivors(self.profile, part, self.lowest) if self.use_filters else np.diff(bounds).nonzero()[0]
        if not len(chosen):
            return []
        spans = spans_of(bounds[chosen], bounds[chosen + 1])
        indices, lengths = chosen.tolist(), spans[:, 2].tolist()
        for span, *scored in score_spans(self.profile, self.mode, part.codes, spans, spans[:, 0], part.letters):
            index = indices[span]
            about = self.profile.name, part.names[index], part.descriptions[index], lengths[span], "+"
            fields: Any = *about, *scored, self.index, part.first + index
            hits.append(Hit(*fields))
        return hits


@dataclass(frozen=True)
class Pipeline:
    thresholds: Thresholds
    mode: str
    use_filters: bool
    threads: int | None
    executor: Any
    report: Report

    def compare(self, profiles: Mapping[int, Profile], targets: Any) -> Compared:
        """The profiles, by their `profile_index`, share an alphabet."""
        check_mode(self.mode)
        queries = [self._query(index, profile) for index, profile in profiles.items()]
        longest, n_targets, n_residues, n_parts = max(query.longest for query in queries), 0, 0, 0

        def parts() -> Iterator[Any]:
            nonlocal n_targets, n_residues, n_parts
            for batch in target_batches(targets, queries[0].profile.alphabet, BATCH * min(len(queries), _MOST_BATCHES)):
                n_targets, n_residues = n_targets + len(batch), n_residues + len(batch.codes)
                for part in pieces_of(batch, longest) if longest else [batch]:
                    n_parts += 1
                    yield part

        found: dict[int, list[Hit]] = {index: [] for index in profiles}
        for done, hits in enumerate(_results(queries, parts(), self.threads, self.executor)):
            found[queries[done % len(queries)].index] += hits
            self.report("Searching", done + 1, n_parts * len(queries))  # the total grows as a file is read
        if longest:
            found = {index: list(without_repeats(hits)) for index, hits in found.items()}
        return Compared(found, n_targets, n_residues)

    def _query(self, index: int, profile: Profile) -> _Query:
        lowest = self.thresholds.of(profile)[0].score
        longest = 0 if profile.alphabet == PROTEIN else longest_hit(profile)
        profile = profile if profile.calibration else profile.calibrated()
        return _Query(profile, index, longest, self.mode, self.use_filters, lowest if self.mode == "local" else None)


def _results(
    queries: list[_Query], parts: Iterator[Targets], threads: int | None, executor: Any
) -> Iterator[list[Hit]]:
    """For each part in turn, the hits of each query."""
    if executor is not None:
        yield from chain.from_iterable(Workers(executor).map(partial(_run_all, queries, threads), map(Parcel, parts)))
    else:
        ahead = len(queries) * min(_PARTS_AT_ONCE, 1 + _TASKS_AT_ONCE // len(queries))
        tasks = (partial(query.run, part) for part in parts for query in queries)
        yield from map_stream(operator.call, tasks, threads, ahead)


def _run_all(queries: list[_Query], threads: int | None, part: Any) -> list[list[Hit]]:
    return list(map_in_order(lambda query: query.run(part), queries, threads or 1))
