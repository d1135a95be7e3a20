"""Judge someone else's results, and say what went wrong. Nothing here loads torch."""

from .pairs import validate_pair
from .report import Finding, Report
from .tolerances import DECIDABLE
from .trellis import Trellis, trellis
from .validator import allowance, validate

__all__ = ["DECIDABLE", "Finding", "Report", "Trellis", "allowance", "trellis", "validate", "validate_pair"]
