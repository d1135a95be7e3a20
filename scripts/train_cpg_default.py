"""Make the default CpG model from cpg/human_train in the folder that HMMADAPTERS_DATA names."""

import os
from pathlib import Path

import numpy as np

import hmmadapters as ha
from hmmadapters.models.cpg.model import DEFAULT_FILE

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data") / "cpg"


def rounded(probabilities: np.ndarray, decimals: int) -> np.ndarray:
    """Short numbers, none of them zero, whose rows still sum to 1."""
    scale = 10**decimals
    units = np.maximum(np.rint(probabilities * scale), 1)
    is_largest = np.arange(units.shape[-1]) == units.argmax(-1)[..., None]
    return (units + is_largest * (scale - units.sum(-1, keepdims=True))) / scale


def main() -> None:
    spec = ha.models.cpg.train(DATA / "human_train.fa.gz", DATA / "human_train.islands.bed", as_spec=True)
    short = spec.replace(
        start=rounded(spec.start, 5),
        transitions=rounded(spec.transitions, 9),
        emissions=rounded(spec.emissions.probabilities, 4),
        alphabet=ha.DNA,
        check_sums=True,
    )
    ha.save(short, DEFAULT_FILE)


if __name__ == "__main__":
    main()
