from .pairs import validate_pair
from .profiles import validate_profile
from .report import Finding, Report
from .tolerances import DECIDABLE
from .tools import validate_output
from .validator import allowance, validate
from .worked import Trellis, trellis

__all__ = [
    "DECIDABLE",
    "Finding",
    "Report",
    "Trellis",
    "allowance",
    "trellis",
    "validate",
    "validate_output",
    "validate_pair",
    "validate_profile",
]
