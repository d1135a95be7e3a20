"""Chromatin states from binarized marks, as in ChromHMM. docs/guides/chromatin.md is the guide."""

from ...formats.chromhmm import Tracks, read_binarized, write_binarized
from .binarizing import Binarizing, binarize
from .files import load, save
from .model import ChromatinModel
from .plots import plot
from .prediction import Enrichment, Segmentation, enrichment, segment
from .training import learn

__all__ = [
    "Binarizing",
    "ChromatinModel",
    "Enrichment",
    "Segmentation",
    "Tracks",
    "binarize",
    "enrichment",
    "learn",
    "load",
    "plot",
    "read_binarized",
    "save",
    "segment",
    "write_binarized",
]
