"""Chromatin states from binarized marks, as in ChromHMM. docs/guides/chromatin.md is the guide."""

from ...formats.chromhmm.binarized import Tracks, read_binarized
from .enrichment import Enrichment, enrichment
from .files import load, save
from .model import ChromatinModel
from .plots import plot
from .prediction import Segmentation, segment
from .training import learn

__all__ = [
    "ChromatinModel",
    "Enrichment",
    "Segmentation",
    "Tracks",
    "enrichment",
    "learn",
    "load",
    "plot",
    "read_binarized",
    "save",
    "segment",
]
