"""The result of comparing a claim with one judge's answer."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Level(IntEnum):
    AGREES = 0
    DRIFTS = 1
    WRONG = 2


class Outcome(NamedTuple):
    level: Level
    message: str
    kind: str = ""
    position: int | None = None
    state: str | None = None
    found: float | str | None = None
    expected: float | str | None = None
    error: float = np.inf  # for a single number: its distance from the answer, in nats


def misshapen(message: str) -> Outcome:
    return Outcome(Level.WRONG, f"The claim does not have the right form: {message}.", "shape")


def impossible(position: int | None = None) -> Outcome:
    place = "" if position is None else f" (no path can emit position {position})"
    return Outcome(
        Level.WRONG,
        f"The data are impossible under the model{place}, so no such result exists.",
        "impossible",
        position,
    )
