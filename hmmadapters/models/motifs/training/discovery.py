"""Find a motif in unaligned sequences: `seeding` searches widely, and `em` takes the best start to its optimum."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ....core.alphabets import DNA
from ....core.errors import InputError, check_count
from ....core.progress import Progress, reporting
from ....core.threads import serial_blas
from ....formats.motifs.entry import PSEUDOCOUNT
from ....formats.records import read_records
from ....training.priors import check_amount
from ..model.background import Background
from ..model.motif import Motif, as_background
from ..prediction.calling import MIN_POSTERIOR, as_block, likely_sites
from ..prediction.hits import Hits
from ..prediction.records import JoinedRecords
from .em import MODES, Estimate, Problem
from .seeding import best_start

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_WIDTH, MAX_BASES = 100, 20_000_000


class Discovery(NamedTuple):
    motif: Motif  # as read on the strand that has more of the sites
    sites: Hits  # those with a posterior of at least a half
    rate: float  # the share of the sequences that have a site or, for "any", the HMM's rate
    log_likelihood_ratio: float  # against the background alone
    converged: bool

    def to_frame(self) -> "DataFrame":
        """The sites, as a pandas data frame."""
        return self.sites.to_frame()


@serial_blas()
def discover(
    sequences: Any,
    width: int,
    *,
    sites: str = "zero-or-one",
    both_strands: bool = True,
    background: Any = None,
    background_order: int = 2,
    pseudocount: float = PSEUDOCOUNT,
    max_iter: int = 200,
    tol: float = 0.005,
    seed: int = 0,
    name: str = "motif",
    threads: int | None = None,
    progress: Progress = False,
) -> Discovery:
    """The motif of this width that best explains some DNA, given as for `scan`.

    Args:
        sites: how many each sequence has: "zero-or-one", "one" or "any".
        background: by default a chain of `background_order`, learned along with the motif.
    """
    for what, value, minimum in ("the width", width, 2), ("max_iter", max_iter, 1), ("seed", seed, 0):
        check_count(what, value, minimum)
    check_amount("the pseudocount", pseudocount)
    if sites not in MODES:
        raise InputError(f"a sequence has {' or '.join(map(repr, MODES))} sites, not {sites!r}")
    if width > MAX_WIDTH or not pseudocount:
        raise InputError(f"discovery needs a width of at most {MAX_WIDTH}, and a pseudocount above 0")
    text = gathered(sequences)
    problem = Problem(text, width, sites, both_strands, pseudocount, learns_background=background is None)
    if background is None:
        background = Background.from_codes([problem.codes], background_order, both_strands)
    background = as_background(background)
    counts = best_start(problem, background, np.random.default_rng(seed), threads)
    motif = problem.motif_of(counts, name, background)
    with reporting(progress) as report:
        run = problem.em(Estimate(motif, problem.rate_for(counts[0].sum()))).run(max_iter, tol, report)
    estimate, converged = run.model, run.converged
    if estimate.forward < 0.5:
        estimate = Estimate(estimate.motif.reverse_complement(), estimate.rate, 1 - estimate.forward)
    posteriors, log_ratio = problem.expected(estimate)
    hits = as_block([estimate.motif], text, [likely_sites([posteriors], MIN_POSTERIOR)]).hits
    return Discovery(estimate.motif, hits, estimate.rate, log_ratio, converged)


def gathered(sequences: Any) -> JoinedRecords:
    kept, n_bases = [], 0
    for name, letters, _, _ in read_records(sequences, alphabet=DNA):
        if (n_bases := n_bases + len(letters)) > MAX_BASES:
            raise InputError(f"discovery takes at most {MAX_BASES:,} bases; choose the best sequences, or trim them")
        kept.append((name, letters))
    if not n_bases:
        raise InputError("there is no sequence to search")
    return JoinedRecords.of(kept, sequences)
