"""The scikit-learn estimator."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hmmadapters as ha

TRUTH = ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], ha.GaussianEmissions([0, 5], [1, 1]))
PARTS = [ha.sample(TRUTH, 60, seed=seed).sequence for seed in range(4)]
X = np.concatenate(PARTS)
FRAME = pd.DataFrame({"id": np.tile(list("abcd"), 60), "x": np.hstack(PARTS).ravel()})  # the sequences take turns


@pytest.mark.parametrize(
    ("data", "by", "splitter", "groups"),
    [(PARTS, None, 2, None), (X, None, TimeSeriesSplit(2), None), (FRAME, "id", GroupKFold(2), FRAME["id"])],
    ids=["list", "array", "frame"],
)
def test_a_grid_search_finds_the_number_of_states(data, by, splitter, groups):
    search = GridSearchCV(ha.HMMEstimator(by=by, restarts=2), {"n_states": [1, 2]}, cv=splitter, error_score="raise")
    assert search.fit(data, groups=groups).best_params_ == {"n_states": 2}


def test_it_does_what_the_verbs_do():
    estimator = clone(ha.HMMEstimator(2, restarts=2))
    with pytest.raises(NotFittedError):
        estimator.predict(X)
    model = estimator.fit(X, lengths=[60] * 4).model_
    assert estimator.score(PARTS) == pytest.approx(ha.learn(PARTS, 2, restarts=2).log_likelihood, rel=1e-12)
    paths = [ha.viterbi(model, each).path for each in PARTS]
    assert_array_equal(estimator.predict(PARTS), paths)
    assert_array_equal(estimator.predict(X, lengths=[60] * 4), np.concatenate(paths))
    assert_array_equal(estimator.set_params(by="id").predict(FRAME), np.transpose(paths).ravel())
    assert_allclose(estimator.predict_proba(FRAME)[::4], ha.posteriors(model, PARTS[0]), rtol=1e-9)
    with pytest.raises(ha.InputError, match="lengths="):
        estimator.fit(X, [60] * 4)


def test_a_pipeline():
    assert make_pipeline(StandardScaler(), ha.HMMEstimator(restarts=2)).fit(X).predict(X).shape == (240,)
