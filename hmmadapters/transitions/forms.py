"""The forms that a model file may name. Defining a form registers it, so ours are all imported here."""

from . import continuous_time, logit, stay_or_jump
from .base import FORMS

__all__ = ["FORMS", "continuous_time", "logit", "stay_or_jump"]
