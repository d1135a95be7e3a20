"""Decode, score, train and sample a ModelSpec on an encoded Batch."""
