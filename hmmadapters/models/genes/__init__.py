"""Protein-coding genes: the finders, their training, and the textbook model. See docs/guides/genes.md."""

from .codon_model import textbook, train_textbook
from .files import load, save
from .model import general
from .prediction import find_genes
from .results import Gene, Genes
from .training import train

__all__ = ["Gene", "Genes", "find_genes", "general", "load", "save", "textbook", "train", "train_textbook"]
