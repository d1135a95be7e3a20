"""Protein-coding genes: a finder, its training, and the textbook model. See docs/guides/genes.md."""

from .prediction import find_genes, general, train
from .files import load, save
from .results import Gene, Genes
from .codon_model import textbook, train_textbook

__all__ = ["Gene", "Genes", "find_genes", "general", "load", "save", "textbook", "train", "train_textbook"]
