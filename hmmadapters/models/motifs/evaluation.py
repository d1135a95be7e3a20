"""How well a motif tells sites from decoys. The measures lie beside the picture that plots them."""

from ...plots.ranking import average_precision, roc_auc

__all__ = ["average_precision", "roc_auc"]
