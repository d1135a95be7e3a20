"""Inputs made from a seed: random models and sequences, constructed traps, and the schedule that orders them."""
