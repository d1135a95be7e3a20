# TEMPORARY
# ruff: noqa: F401
