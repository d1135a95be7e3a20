"""Hidden Markov model algorithms as the textbook gives them, for judging faster ones.

Everything is float64 in true log space. Scaled probabilities are never used: they silently lose a state
that falls 1e-308 behind. `hmmreference.enumeration` vouches for the recursions in exact fractions.

Shapes use T for positions, K for states and S for symbols. Logs are natural and positions start at 0.
"""

from hmmreference import enumeration, numeric
from hmmreference.chain import Chain
from hmmreference.counts import Counts, expected_counts
from hmmreference.decoding import BestPath, path_log_probability, viterbi, viterbi_table
from hmmreference.errors import ImpossibleSequence
from hmmreference.forward_backward import backward, forward, log_likelihood, log_posteriors, posteriors
from hmmreference.symbols import symbol_counts, symbol_log_emissions
from hmmreference.training import Estimate, Fit, Step, baum_welch, baum_welch_step, estimate_from_paths

__all__ = [
    "BestPath",
    "Chain",
    "Counts",
    "Estimate",
    "Fit",
    "ImpossibleSequence",
    "Step",
    "backward",
    "baum_welch",
    "baum_welch_step",
    "enumeration",
    "estimate_from_paths",
    "expected_counts",
    "forward",
    "log_likelihood",
    "log_posteriors",
    "numeric",
    "path_log_probability",
    "posteriors",
    "symbol_counts",
    "symbol_log_emissions",
    "viterbi",
    "viterbi_table",
]
