"""What a search finds, and which of it is reported.

Scores are bits. Positions and nodes are counted from 0, and ends are exclusive.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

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
    profile_length: int = 0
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


class Hits(Rows[Hit]):
    """A list of hits. `to_frame()` has a row for each."""

    columns = "profile", "target", "description", "target_length", "strand", "score", "bias", "e_value", "is_included"


class _Threshold(NamedTuple):
    e_value: float
    score: float | None  # if given, it replaces the E-value

    def admits(self, found: Hit | Domain, n_trials: float) -> bool:
        return found.p_value * n_trials <= self.e_value if self.score is None else found.score >= self.score


@dataclass(frozen=True)
class Thresholds:
    """Which hits and domains are reported, and which of those are included as significant. The defaults are HMMER's.

    Attributes:
        max_e_value: hits are reported up to this.
        cutoff: "GA", "TC" or "NC" replaces every threshold by those scores of each profile, as Pfam sets them.
        n_trials: what P-values are multiplied by. By default it is the number of proteins; for DNA, the number of
            the longest matches that fit into both strands.
    """

    max_e_value: float = 10.0
    cutoff: str | None = None
    n_trials: float | None = None

    def __post_init__(self) -> None:
        if not self.max_e_value > 0 or not (self.n_trials is None or 0 < self.n_trials < np.inf):
            raise InputError("the largest E-value and the number of trials must be above 0")
        if self.cutoff is not None and self.cutoff.upper() not in CUTOFFS:
            raise InputError(f"the cutoff must be GA, TC or NC, not {self.cutoff!r}")

    def of(self, profile: Profile) -> list[_Threshold]:
        """To report a hit and a domain, and to include them."""
        if self.cutoff is None:
            return [_Threshold(each, None) for each in (self.max_e_value, 10.0, 0.01, 0.01)]
        if (scores := cutoff_scores(profile.notes.get(self.cutoff.upper(), ""))) is None:
            raise InputError(f"profile {profile.name!r} has no {self.cutoff.upper()} cutoff")
        return [_Threshold(np.inf, score) for score in scores * 2]

    def reported(self, hits: list[Hit], profiles: list[Profile], n_trials: float) -> list[Hit]:
        """Those of one query's hits that pass, best first."""
        n_trials = self.n_trials or n_trials
        limits = {index: self.of(profiles[index]) for index in {hit.profile_index for hit in hits}}
        hits = [hit for hit in hits if limits[hit.profile_index][0].admits(hit, n_trials)]
        marked = []
        for hit in sorted(hits, key=lambda hit: (hit.p_value, -hit.score)):
            profile, (_, reports, includes_hit, includes) = profiles[hit.profile_index], limits[hit.profile_index]
            is_included, is_whole = (
                includes_hit.admits(hit, n_trials),
                profile.alphabet != PROTEIN,
            )  # DNA has no domains
            domains, weak = [], []
            for domain in hit.domains:
                if is_whole or reports.admits(domain, len(hits)):
                    is_sure = is_included and (is_whole or includes.admits(domain, len(hits)))
                    domains.append(domain._replace(is_included=is_sure))
                else:
                    weak.append(domain)
            marked.append(
                hit._replace(
                    domains=tuple(domains),
                    below_cutoff=tuple(weak),
                    profile_accession=profile.notes.get("ACC", ""),
                    profile_length=len(profile),
                    n_trials=n_trials,
                    n_domain_trials=len(hits),
                    is_included=is_included,
                )
            )
        return marked
