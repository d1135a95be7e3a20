"""The ready model of the human 5' splice site. scripts/train_human_donor.py makes its file."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from .model import chains
from .model.motif import Motif

NAME, FILE = "human-donor", Path(__file__).with_name("human_donor.json")
FREE = [0, 1, 2, 5, 6, 7, 8]  # the positions beside the GT


@cache
def human_donor() -> Motif:
    """Positions -3 to +6, against other GTs of human genes. A window without GT at +1 and +2 is impossible.

    The log-odds are a sum of weights for the bases, pairs and triples at any positions. They share out each word's
    frequency, as chains of order 2 estimate it, between sites and decoys. Each of those is then a chain of order 8.
    """
    saved = json.loads(FILE.read_text())
    joints = [[*chains.joints(Motif.from_counts(counts).tables, len(FREE) - 1)][-1] for counts in saved["counts"]]
    log_odds = np.zeros(joints[0].shape)
    for group, weights in saved["weights"].items():
        log_odds += np.reshape(weights, [4 if str(axis) in group else 1 for axis in range(len(FREE))])
    decoys = sum(joints) / (1 + np.exp(log_odds))
    background = Motif(_with_gt(decoys), name="decoys")
    description = "human 5' splice site"
    return Motif(_with_gt(decoys * np.exp(log_odds)), name=NAME, description=description, background=background)


def _with_gt(weights: Floats) -> list[Floats]:
    joint, tables = np.zeros((4,) * 9), list[Floats]()
    joint[:, :, :, 2, 3] = weights
    while joint.ndim:
        tables.insert(0, chains.conditional(joint))
        joint = joint.sum(-1)
    return tables
