from .builders import default, eight_state, train, two_state
from .calling import Island
from .finder import find_islands
from .settings import Rule, Training

__all__ = ["Island", "Rule", "Training", "default", "eight_state", "find_islands", "train", "two_state"]
