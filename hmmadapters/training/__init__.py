"""Fit a model to sequences."""
