"""What a search finds, and which of it is reported.

Scores are bits. Positions and nodes are counted from 0, and ends are exclusive.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ...core.alphabets import PROTEIN
from ...core.errors import InputError
from ...core.frames import Rows
from ...formats.hmmer import CUTOFFS, cutoff_scores
from .model import Profile


class Domain(NamedTuple):
    """One match to the profile. On the reverse strand of DNA, positions are still those of the forward strand."""

    start: int  # of the envelope, which holds nearly all of the match's probability
    end: int
    aligned_start: int  # of its most accurate alignment
    aligned_end: int
    first_node: int
    end_node: int
    score: float  # of the target, were this its only match
    bias: float  # what was taken off that score for composition
    accuracy: float  # the mean posterior probability of the alignment's residues, over the envelope
    p_value: float
    residues: str = ""  # its alignment: matches in upper case, inserts in lower case, and "-" for a deleted node
    confidence: str = ""  # for each of those, its posterior probability in tenths, as in `align`
    is_included: bool = False  # whether it is significant, and not only worth reporting


class Hit(NamedTuple):
    """A protein with all its domains, or one match in DNA."""

    profile: str
    target: str
    description: str
    target_length: int
    strand: str  # "+", or "-" for the reverse strand of DNA
    score: float
    bias: float
    p_value: float
    domains: tuple[Domain, ...]
    expected_domains: float
    n_regions: int  # stretches with a match, of which
    n_split: int  # these seemed to hold several
    profile_index: int = 0  # these tell apart profiles, and targets, that share a name
    target_index: int = 0
    profile_accession: str = ""
    profile_description: str = ""
    profile_length: int = 0
    is_scan: bool = False  # whether the sequence was the query, and the profiles were searched
    n_trials: float = 1.0  # the size of the search
    n_domain_trials: float = 1.0  # for a domain's conditional E-value: the number of hits that its query has
    below_cutoff: tuple[Domain, ...] = ()  # the domains that are too weak to report
    is_included: bool = False

    @property
    def e_value(self) -> float:
        """How many hits as good as this the search would find by chance."""
        return self.p_value * self.n_trials

    def __repr__(self) -> str:
        places = ", ".join(f"{domain.start}:{domain.end}" for domain in self.domains)
        place = f"{self.target} [{places}]{' -' * (self.strand == '-')}"
        return f"<Hit of {self.profile} in {place}: {self.score:.1f} bits, E = {self.e_value:.2g}>"


_DOMAINS, _ABOUT = map(Hit._fields.index, ("domains", "profile_accession"))


class Hits(Rows[Hit]):
    """A list of hits. `to_frame()` has a row for each.

    Attributes:
        profiles: those that `profile_index` counts. After iterations, each is that of its query's last round.
    """

    columns = "profile", "target", "description", "target_length", "strand", "score", "bias", "e_value", "is_included"

    def __init__(self, hits: Iterable[Hit] = (), profiles: Sequence[Profile] = ()) -> None:
        super().__init__(hits)
        self.profiles = list(profiles)


class _Threshold(NamedTuple):
    e_value: float
    score: float | None  # if given, it replaces the E-value

    def admits(self, found: Hit | Domain, n_trials: float) -> bool:
        return found.p_value * n_trials <= self.e_value if self.score is None else found.score >= self.score


@dataclass(frozen=True)
class Thresholds:
    """Which hits and domains are reported, and which of those are included as significant, as in HMMER.

    A score, where given, replaces the E-value beside it. A domain is judged by its conditional E-value.

    Attributes:
        max_e_value: to report a hit, with `min_score`. HMMER's -E and -T.
        max_domain_e_value: to report a domain, with `min_domain_score`. HMMER's --domE and --domT.
        include_e_value: to include a hit, with `include_score`. HMMER's --incE and --incT.
        include_domain_e_value: to include a domain, with `include_domain_score`. HMMER's --incdomE and --incdomT.
        cutoff: "GA", "TC" or "NC" replaces all of those by the scores of each profile, as Pfam sets them.
        n_trials: what P-values are multiplied by. By default it is the number of proteins that are searched, or of
            profiles that are scanned. DNA counts the longest matches that fit into both strands.
        n_domain_trials: the same for conditional E-values. By default it is the number of the query's hits.
    """

    max_e_value: float = 10.0
    min_score: float | None = None
    max_domain_e_value: float = 10.0
    min_domain_score: float | None = None
    include_e_value: float = 0.01
    include_score: float | None = None
    include_domain_e_value: float = 0.01
    include_domain_score: float | None = None
    cutoff: str | None = None
    n_trials: float | None = None
    n_domain_trials: float | None = None

    def __post_init__(self) -> None:
        sizes = self.n_trials, self.n_domain_trials
        if not all(each.e_value > 0 for each in self._own) or not all(n is None or 0 < n < math.inf for n in sizes):
            raise InputError("E-values and numbers of trials must be above 0")
        scores = [each.score for each in self._own if each.score is not None]
        if any(map(math.isnan, scores)):
            raise InputError("a threshold on scores must be a number")
        if self.cutoff is not None and self.cutoff.upper() not in CUTOFFS:
            raise InputError(f"the cutoff must be GA, TC or NC, not {self.cutoff!r}")
        if self.cutoff is not None and scores:
            raise InputError("a cutoff sets every threshold, so give no score beside it")

    @cached_property
    def _own(self) -> list[_Threshold]:
        return [
            _Threshold(self.max_e_value, self.min_score),
            _Threshold(self.max_domain_e_value, self.min_domain_score),
            _Threshold(self.include_e_value, self.include_score),
            _Threshold(self.include_domain_e_value, self.include_domain_score),
        ]

    def of(self, profile: Profile) -> list[_Threshold]:
        """To report a hit and a domain, and to include them."""
        if self.cutoff is None:
            return self._own
        if (scores := cutoff_scores(profile.notes.get(self.cutoff.upper(), ""))) is None:
            raise InputError(f"profile {profile.name!r} has no {self.cutoff.upper()} cutoff")
        return [_Threshold(math.inf, score) for score in scores * 2]

    def reported(
        self, hits: Iterable[Hit], profiles: Sequence[Profile], trials: Callable[[Hit], float], is_scan: bool = False
    ) -> list[Hit]:
        """Those of one query's hits that pass, best first. `trials` gives the default size of the search."""
        passed = []
        for hit in hits:
            limits, n_trials = self.of(profiles[hit.profile_index]), self.n_trials or trials(hit)
            if limits[0].admits(hit, n_trials):
                passed.append((hit, n_trials, limits))
        passed.sort(key=lambda each: (each[0].p_value * each[1], -each[0].score))
        n_domain_trials, marked = self.n_domain_trials or len(passed), []
        for hit, n_trials, (_, reports, includes_hit, includes) in passed:
            profile, is_included = profiles[hit.profile_index], includes_hit.admits(hit, n_trials)
            is_whole, domains, weak = profile.alphabet != PROTEIN, [], []  # in DNA a hit is one domain
            for domain in hit.domains:
                if is_whole or reports.admits(domain, n_domain_trials):
                    is_sure = is_included and (is_whole or includes.admits(domain, n_domain_trials))
                    domains.append(Domain._make((*domain[:-1], is_sure)))
                else:
                    weak.append(domain)
            # `_replace` would take longer than aligning a short hit.
            about = profile.notes.get("ACC", ""), profile.notes.get("DESC", ""), len(profile), is_scan
            verdict = n_trials, n_domain_trials, tuple(weak), is_included
            marked.append(Hit._make((*hit[:_DOMAINS], tuple(domains), *hit[_DOMAINS + 1 : _ABOUT], *about, *verdict)))
        return marked
