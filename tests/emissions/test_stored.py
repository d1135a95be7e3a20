"""A file like this one is in users' hands: never edit it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hmmadapters as ha

STORED = Path(__file__).with_name("nested_families_version_3.json")
FRAME = pd.DataFrame(
    {
        "reads": [0, 6],
        "variant": [0, 2],
        "level": [2, 1.5],
        "cover": ["open", "wood"],
        "site": ["a", "b"],
        "depth": [2, 4],
    }
)


def test_nested_families_of_version_3_open():
    means, mass = np.outer([2, 4 * np.exp(0.5)], [1, 2]), np.array([0.25, 0])
    first, second = (1 - mass) * stats.nbinom.pmf([[0], [6]], 4, 4 / (4 + means))
    first = (first + mass) * [0.75, 0.5]
    second *= stats.binom.pmf(2, 6, [0.5, 0.25]) * stats.norm.pdf(1.5, [1, 1], [1, 2]) * [0.25, 0.5]
    model = ha.load(STORED, as_spec=True)
    assert ha.log_likelihood(model, FRAME) == pytest.approx(np.log(0.5 * first @ model.transitions @ second), rel=1e-12)
    assert model.emissions.n_parameters() == 5 + 0 + 6 + 2


def test_the_order_of_keys_means_nothing(tmp_path):
    family = ha.RegressionEmissions(ha.GaussianEmissions([0], [1]), {"variance": {"a": 1}, "mean": {"b": 1}})
    ha.save(ha.ModelSpec([1], [[1]], family), path := tmp_path / "model.json")
    for text, data in [(path.read_text(), np.array([[1, 2, 3]])), (STORED.read_text(), FRAME)]:
        scores = []
        for step in (1, -1):
            path.write_text(json.dumps(json.loads(text, object_pairs_hook=lambda pairs: dict(pairs[::step]))))  # noqa: B023
            scores.append(ha.log_likelihood(ha.load(path, as_spec=True), data))
        assert scores[0] == scores[1]


def places(node, path=()):
    items = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    return [each for key, child in items for each in ((*path, key), *places(child, (*path, key)))]


@pytest.mark.parametrize("wrong", [None, "x", -1, [[]], {"a": 1}])
def test_any_damaged_entry_is_refused_in_words(wrong, tmp_path):
    for *parents, key in places(json.loads(STORED.read_text()))[::2]:
        node = document = json.loads(STORED.read_text())
        for parent in parents:
            node = node[parent]
        node[key] = wrong
        (tmp_path / "model.json").write_text(json.dumps(document))
        try:
            score = ha.log_likelihood(ha.load(tmp_path / "model.json", as_spec=True), FRAME)
        except ha.InputError:
            continue
        assert np.isfinite(score), (parents, key)  # the change made another valid model
