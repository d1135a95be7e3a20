"""The settings of calling and of training. They load nothing heavy, so the command line can show their defaults."""

from dataclasses import dataclass

from ...core.errors import InputError, check_amount, check_count, check_range

MAX_ORDER = 8  # beyond it, contexts outnumber the island bases of a genome


@dataclass(frozen=True, kw_only=True)
class Rule:
    """How islands are called: the model proposes regions, CpG density places their edges, and minimums filter them.

    Attributes:
        threshold: a region is a run of bases whose island posterior exceeds this.
        cpg_spacing: a region is cut down to its parts with more than one CpG in this many bases. 0 leaves it whole.
        min_length: in bases.
        min_gc: the share of bases that are C or G.
        min_observed_expected: CpGs x length / (Cs x Gs).
        min_posterior: the mean over the island.
    """

    threshold: float = 0.01
    cpg_spacing: int = 18
    min_length: int = 200
    min_gc: float = 0.5
    min_observed_expected: float = 0.6
    min_posterior: float = 0.5

    def accepts(self, gc: float, observed_expected: float, posterior: float) -> bool:
        return gc >= self.min_gc and observed_expected >= self.min_observed_expected and posterior >= self.min_posterior

    def __post_init__(self) -> None:
        check_count("cpg_spacing", self.cpg_spacing, minimum=0)
        check_count("min_length", self.min_length, minimum=0)
        for name in ("threshold", "min_gc", "min_posterior"):
            check_range(name, getattr(self, name))
        check_amount("min_observed_expected", self.min_observed_expected)


@dataclass(frozen=True, kw_only=True)
class Training:
    """The shape of a model to train, and the effort to spend on it.

    Attributes:
        order: how many bases before it a base depends on.
        background_states: how many states there are beside the island's.
        iterations: the most iterations of Baum-Welch, on the background.
        tol: it stops sooner once an iteration gains less log-likelihood than this.
        max_background: at most this many bases of background are used, spread evenly over the genome.
    """

    order: int = 5
    background_states: int = 3
    iterations: int = 40
    tol: float = 0.0
    max_background: int = 100_000_000

    def __post_init__(self) -> None:
        for name, minimum in (("order", 0), ("background_states", 1), ("iterations", 0), ("max_background", 1)):
            check_count(name, getattr(self, name), minimum)
        if self.order > MAX_ORDER:
            raise InputError(f"order must be at most {MAX_ORDER}, not {self.order}")
