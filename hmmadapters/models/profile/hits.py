"""What a search finds. Scores are bits. Positions and nodes are counted from 0, and ends are exclusive."""

from typing import NamedTuple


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
    n_trials: float = 1.0  # the size of the search
    below_cutoff: tuple[Domain, ...] | None = None  # in a search by a profile's cutoff, the domains that missed it

    @property
    def e_value(self) -> float:
        """How many hits as good as this the search would find by chance."""
        return self.p_value * self.n_trials

    def __repr__(self) -> str:
        places = ", ".join(f"{domain.start}:{domain.end}" for domain in self.domains)
        place = f"{self.target} [{places}]{' -' * (self.strand == '-')}"
        return f"<Hit of {self.profile} in {place}: {self.score:.1f} bits, E = {self.e_value:.2g}>"
