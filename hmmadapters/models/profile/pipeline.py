"""Compare every profile with every target: stream the targets past them, on threads or on other machines."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, product
from typing import Any, NamedTuple

import numpy as np

from ...core.alphabets import PROTEIN
from ...core.errors import located
from ...core.progress import Report
from ...engine.parallel import map_in_order
from ...engine.profile.forward import spans_of
from ...inference.cluster.workers import Parcel, Workers
from .filters import survivors
from .hits import Hit, Thresholds
from .model import Profile
from .modes import check_mode
from .scoring import score_spans
from .targets import BATCH, Targets, batches
from .windows import longest_hit, pieces_of, search_piece, without_repeats

_MOST_BATCHES = 4  # in a part. With many profiles, larger parts still keep every thread busy
_PARTS_AT_ONCE, _TASKS_AT_ONCE = 32, 4096  # a task is one profile on one part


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
        for scored in score_spans(self.profile, self.mode, part.codes, spans, spans[:, 0], part.letters):
            index, length = int(chosen[scored.span]), int(spans[scored.span, 2])
            about = self.profile.name, part.names[index], part.descriptions[index], length, "+"
            fields: Any = *about, *scored[1:], self.index, part.first + index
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
            for batch in batches(targets, queries[0].profile.alphabet, BATCH * min(len(queries), _MOST_BATCHES)):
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
    while group := list(islice(parts, min(_PARTS_AT_ONCE, 1 + _TASKS_AT_ONCE // len(queries)))):
        yield from map_in_order(lambda task: task[1].run(task[0]), list(product(group, queries)), threads)


def _run_all(queries: list[_Query], threads: int | None, part: Any) -> list[list[Hit]]:
    return list(map_in_order(lambda query: query.run(part), queries, threads or 1))
