from .codon_model import textbook, train_textbook
from .files import load, save
from .model import arabidopsis, fly, general, human
from .prediction import find_genes, stream_genes
from .results import Gene, Genes
from .training import train

__all__ = [
    "Gene",
    "Genes",
    "arabidopsis",
    "find_genes",
    "fly",
    "general",
    "human",
    "load",
    "save",
    "stream_genes",
    "textbook",
    "train",
    "train_textbook",
]
