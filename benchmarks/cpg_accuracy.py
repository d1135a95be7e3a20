"""Score island finders against the UCSC track: on cpg/human_test, or by cross-validation within cpg/human_train."""

import argparse
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from hmmadapters import DNA, ModelSpec
from hmmadapters.formats.bed import read_bed
from hmmadapters.formats.records import read_encoded
from hmmadapters.models.cpg import Rule, Training, train
from hmmadapters.models.cpg.model import default_spec, eight_state_spec, two_state_spec
from hmmadapters.models.cpg.prediction import scan

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data") / "cpg"
N_FOLDS, BLOCK_LENGTH = 5, 500_000
UNTRIMMED = Rule(threshold=0.5, cpg_spacing=0)

Intervals = list[tuple[int, int]]


def scores(calls: Intervals, truth: Intervals) -> dict[str, tuple[float, float, float]]:
    """Precision, recall and F1. Neither list may overlap itself. Islands match if they share a base."""
    called, true = np.array(calls), np.array(truth)
    shared = (np.minimum(called[:, 1:], true[:, 1]) - np.maximum(called[:, :1], true[:, 0])).clip(0)
    pairs = {
        "base": (shared.sum() / np.diff(called).sum(), shared.sum() / np.diff(true).sum()),
        "island": (shared.any(1).mean(), shared.any(0).mean()),
    }
    return {unit: (p, r, 2 * p * r / (p + r)) for unit, (p, r) in pairs.items()}


def load(name: str) -> tuple[np.ndarray, Intervals]:
    ((_, codes),) = read_encoded(DATA / f"{name}.fa.gz")
    return codes, [(start, end) for _, start, end, _ in read_bed(DATA / f"{name}.islands.bed")]


def find(pieces: Iterable[tuple[str, np.ndarray]], spec: ModelSpec, rule: Rule) -> Intervals:
    """Each piece is named by its offset."""
    return [(int(each.record) + each.start, int(each.record) + each.end) for each in scan(pieces, spec, rule)]


def cross_validate(codes: np.ndarray, truth: Intervals, settings: Training) -> Intervals:
    """Blocks are dealt to the folds in turn, and each fold is called by a model trained on the others alone."""
    offsets = range(0, len(codes), BLOCK_LENGTH)
    blocks = [(str(at), codes[at : at + BLOCK_LENGTH]) for at in offsets]
    islands = [
        (str(at), max(start - at, 0), min(end - at, BLOCK_LENGTH))
        for at in offsets
        for start, end in truth
        if start < at + BLOCK_LENGTH and end > at
    ]
    calls = []
    for fold in range(N_FOLDS):
        others = {
            name: np.ma.masked_greater(bases, 3) for name, bases in blocks if name not in dict(blocks[fold::N_FOLDS])
        }
        spec = train(others, [each for each in islands if each[0] in others], as_spec=True, **vars(settings))
        calls += find(blocks[fold::N_FOLDS], spec, Rule())
    return calls


def report(label: str, calls: Intervals, truth: Intervals) -> None:
    cells = (" / ".join(f"{value:.3f}" for value in triple) for triple in scores(calls, truth).values())
    print("|", " | ".join([label, str(len(calls)), *cells]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cross-validate", action="store_true", help="compare model shapes within human_train")
    wants_folds = parser.parse_args().cross_validate
    if not DATA.exists():
        print(f"skipped: {DATA} is missing; set HMMADAPTERS_DATA to the folder of reference data")
        return
    codes, truth = load("human_train" if wants_folds else "human_test")
    print("| Finder | Calls | Base P / R / F1 | Island P / R / F1 |\n|---|---|---|---|")
    if wants_folds:
        for order, n_states in ((5, 3), (4, 3), (3, 3), (5, 1), (5, 7)):
            calls = cross_validate(codes, truth, Training(order=order, background_states=n_states))
            report(f"order {order}, {n_states} + 1 states", calls, truth)
        return
    for label, spec, rule in (
        ("default", default_spec(), Rule()),
        ("default, `--threshold 0.5 --cpg-spacing 0`", default_spec(), UNTRIMMED),
        ("`eight-state`", eight_state_spec(), Rule()),
        ("`two-state`", two_state_spec(), Rule()),
        ("no model: the rule alone", ModelSpec([1], [[1]], [[0.25] * 4], alphabet=DNA, labels=["island"]), Rule()),
    ):
        report(label, find([("0", codes)], spec, rule), truth)


if __name__ == "__main__":
    main()
