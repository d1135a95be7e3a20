"""Expected counts for sequences that are mostly one symbol, at the cost of their other symbols alone.

The recursions *stop* at each uncommon symbol, and leap the *gap* before it by one matrix, L[gap] = (A D)^gap A. A holds
the transitions, and the diagonal D the common symbol's emissions. A parameter's expected count is its value times the
log-likelihood's slope in it, so the counts inside the gaps follow from the slopes in L by the chain rule.
"""

from .counting import MAX_STATES, Totals, totals
from .stops import Stops

__all__ = ["MAX_STATES", "Stops", "Totals", "totals"]
