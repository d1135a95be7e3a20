"""Hypothesis runs the same examples every time, unless HYPOTHESIS_PROFILE=thorough asks for a search."""

import os

from hypothesis import HealthCheck, settings

# Nothing may depend on the clock: a first call can compile a kernel, and machines are shared.
settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile(
    "thorough", settings.get_profile("repeatable"), derandomize=False, max_examples=2000, print_blob=True
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE") or "repeatable")
