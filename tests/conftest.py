"""Hypothesis runs the same examples every time, unless HYPOTHESIS_PROFILE=thorough asks for a search."""

import os

import pytest
from hypothesis import HealthCheck, settings

# Nothing may depend on the clock: a first call can compile a kernel, and machines are shared.
settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile(
    "thorough", settings.get_profile("repeatable"), derandomize=False, max_examples=2000, print_blob=True
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE") or "repeatable")


def pytest_configure(config):
    config.addinivalue_line("markers", "short_route: very short sequences take their own kernels, as they do for users")


@pytest.fixture(autouse=True)
def vector_kernels(request, monkeypatch):
    """Most tests use tiny sequences, and are there to check the kernels that long ones take."""
    if not request.node.get_closest_marker("short_route") and "docs" not in request.path.parts[-2:]:
        monkeypatch.setattr("hmmadapters.inference.short.MAX_CELLS", 0)
        monkeypatch.setattr("hmmadapters.inference.few_states.MAX_CELLS", 0)
