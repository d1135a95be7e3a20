"""Judge someone else's results, and say what went wrong. Nothing here loads torch."""

from typing import TYPE_CHECKING, Any

from .report import Finding, Report
from .tolerances import DECIDABLE
from .trellis import Trellis, trellis
from .validator import allowance, validate

if TYPE_CHECKING:
    from .pairs import validate_pair

__all__ = ["DECIDABLE", "Finding", "Report", "Trellis", "allowance", "trellis", "validate", "validate_pair"]


def __getattr__(name: str) -> Any:
    if name != "validate_pair":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .pairs import validate_pair  # pair models load Numba, which judging an ordinary one does without

    return validate_pair
