"""Search anyone's decoder for wrong answers. Nothing here loads torch unless the target does."""

from . import strategies
from .checks import check_decoder, export_vectors, find_faults, replay
from .contract import Contract
from .findings import DecoderFault, Finding, Outcome, junit_xml
from .laws import BrokenLaw, check_laws
from .problem import AlignmentProblem, Problem

__all__ = [
    "AlignmentProblem",
    "BrokenLaw",
    "Contract",
    "DecoderFault",
    "Finding",
    "Outcome",
    "Problem",
    "check_decoder",
    "check_laws",
    "export_vectors",
    "find_faults",
    "junit_xml",
    "replay",
    "strategies",
]
