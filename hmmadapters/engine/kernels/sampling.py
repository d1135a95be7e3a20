# TEMPORARY
# ruff: noqa: F401
from ..chain.simulation import ENDED, STUCK, emit, walk
