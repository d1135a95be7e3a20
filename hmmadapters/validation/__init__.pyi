from .pairs import validate_pair
from .profiles import validate_profile
from .report import Finding, Report
from .tolerances import DECIDABLE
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
    "validate_pair",
    "validate_profile",
]
