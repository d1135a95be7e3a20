from .model import default, eight_state, two_state
from .prediction import Island, Islands, find_islands
from .settings import Rule, Training
from .training import train

__all__ = ["Island", "Islands", "Rule", "Training", "default", "eight_state", "find_islands", "train", "two_state"]
