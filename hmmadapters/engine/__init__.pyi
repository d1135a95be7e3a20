from .chain.backward import Smoothed
from .chain.bit_tables import BitObservations, BitTable
from .chain.blocks import Block, plan_jobs
from .chain.columns import Column
from .chain.forward import Scores
from .chain.likelihood import log_likelihoods, log_table
from .chain.observations import (
    ConstrainedObservations,
    FeatureObservations,
    MatrixObservations,
    Observations,
    SymbolObservations,
)
from .chain.smoothing import map_smoothed, posteriors, reduce_smoothed
from .chain.tables import EmissionRows, EmissionTable
from .chain.tabulation import Source
from .chain.viterbi import best_paths
from .chain.weights import Chain
from .simd.elementary import log_factorial
from .simd.memory import as_kernel_floats
from .simd.tiles import state_parameter
from .varying.jumps import StayOrJump
from .varying.steps import StepArrays, Steps, StepTable
from .varying.weights import VaryingChain

__all__ = [
    "BitObservations",
    "BitTable",
    "Block",
    "Chain",
    "Column",
    "ConstrainedObservations",
    "EmissionRows",
    "EmissionTable",
    "FeatureObservations",
    "MatrixObservations",
    "Observations",
    "Scores",
    "Smoothed",
    "Source",
    "StayOrJump",
    "StepArrays",
    "StepTable",
    "Steps",
    "SymbolObservations",
    "VaryingChain",
    "as_kernel_floats",
    "best_paths",
    "log_factorial",
    "log_likelihoods",
    "log_table",
    "map_smoothed",
    "plan_jobs",
    "posteriors",
    "reduce_smoothed",
    "state_parameter",
]
