"""`search` ranks the sequences that match each query, and `scan` the profiles that match each sequence."""

import math
import os
from bisect import bisect
from collections import defaultdict
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

from ...core.alphabets import PROTEIN
from ...core.errors import InputError, check_count
from ...core.progress import Progress, reporting
from ...engine.parallel import map_in_order
from .hits import Domain, Hit, Hits, Thresholds
from .model import Profile
from .modes import Mode
from .pipeline import Compared, Pipeline
from .queries import as_profiles, rebuilt
from .targets import Targets
from .windows import longest_hit

_ITERATED_INCLUSION = {"include_e_value": 0.001, "include_domain_e_value": 0.001}  # as in jackhmmer
_MOST_SHARED = 10  # residues, or a quarter of the shorter domain, that neighbours in an architecture may share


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
        for round_number in range(iterations):
            if round_number:
                models = map_in_order(lambda index: rebuilt(queries[index], found[index]), active, threads)
                for index, model in zip(active, models, strict=True):
                    current[index] = model
            compared, before = pipeline.compare({index: current[index] for index in active}, targets), list(found)
            for index in active:
                found[index] = ranked(index, compared)
            if not (active := [index for index in active if _has_grown(before[index], found[index])]):
                break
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
        compared = Pipeline(limits, mode, filters, threads, executor, report).compare(
            dict(enumerate(listed)), sequences
        )
    by_sequence, hits = defaultdict(list), Hits((), listed)
    for hit in chain.from_iterable(compared.hits.values()):
        by_sequence[hit.target_index].append(hit)

    def trials(hit: Hit) -> float:
        profile: Profile = listed[hit.profile_index]
        return len(listed) * (
            1 if profile.alphabet == PROTEIN else max(2 * hit.target_length / longest_hit(profile), 1)
        )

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
