from .model import MembraneModel
from .model_files import default, load, save
from .picture import plot
from .prediction import predict
from .results import Topology
from .scoring import accuracy
from .settings import Training
from .training import train

__all__ = ["MembraneModel", "Topology", "Training", "accuracy", "default", "load", "plot", "predict", "save", "train"]
