from .pairs import validate_pair
from .profiles import validate_profile
from .report import Finding, Report
from .tolerances import DECIDABLE
from .trellis import Trellis, trellis
from .validator import allowance, validate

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
