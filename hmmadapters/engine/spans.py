# TEMPORARY
# ruff: noqa: F401
from .chain.blocks import Block, plan_jobs

Span = Block
