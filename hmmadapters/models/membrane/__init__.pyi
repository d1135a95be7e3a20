from .evaluation import accuracy
from .files import default, load, save
from .model import MembraneModel
from .plots import plot
from .prediction import predict
from .results import Topologies, Topology
from .settings import Training
from .training import train

__all__ = [
    "MembraneModel",
    "Topologies",
    "Topology",
    "Training",
    "accuracy",
    "default",
    "load",
    "plot",
    "predict",
    "save",
    "train",
]
