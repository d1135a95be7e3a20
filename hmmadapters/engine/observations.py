# TEMPORARY
# ruff: noqa: F401
from . import ConstrainedObservations, EmissionRows, EmissionTable, FeatureObservations

Window = EmissionRows
