"""The emissions as a heat map, with any enrichments beside them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .model import ChromatinModel
from .prediction import Enrichment


def plot(model: ChromatinModel, enrichments: Mapping[str, Enrichment] | None = None) -> Any:
    """A Matplotlib figure. Each column of enrichments is shaded on a scale of its own."""
    from ...plots.heat_maps import Panel, panels

    shown = [Panel("P(mark | state)", model.marks, model.emissions, model.emissions, "Blues")]
    if enrichments:
        folds = np.nan_to_num(np.column_stack([each.fold for each in enrichments.values()]))
        shown.append(Panel("fold enrichment", list(enrichments), folds, folds / folds.max(0), "Oranges"))
    return panels(model.spec.named.names, shown)
