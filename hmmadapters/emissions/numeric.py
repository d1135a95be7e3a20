"""Goes once its importers have moved."""

from .base import Emissions

NumericEmissions = Emissions
