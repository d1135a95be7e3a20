"""Haplotype copying, against hmmreference."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hmmadapters as ha
import hmmreference as reference
from hmmadapters.emissions.copying import CopyingEmissions
from hmmreference.copying import copying_log_emissions


def model(panel, mismatch=0.05):
    count = panel.shape[1]
    transitions = 0.9 * np.eye(count) + 0.1 / count
    return ha.ModelSpec(np.full(count, 1 / count), transitions, CopyingEmissions(panel, mismatch))


@settings(max_examples=20)
@given(st.sampled_from([2, 9, 16, 35]), st.integers(1, 40), st.integers(0, 2**32))
def test_likelihood_and_training(n_haplotypes, n_sites, seed):
    rng = np.random.default_rng(seed)
    panel, alleles = rng.integers(2, size=(n_sites, n_haplotypes)), rng.choice([0, 1, np.nan], n_sites)
    alleles[0] = 1
    spec = model(panel)
    sequence, logs = spec.emissions.at_sites(alleles), copying_log_emissions(panel, 0.05, alleles)
    expected = reference.expected_counts(reference.Chain(spec.start, spec.transitions), logs)
    assert ha.log_likelihood(spec, sequence) == pytest.approx(expected.log_likelihood, rel=1e-11)
    seen = expected.posteriors[~np.isnan(alleles)]
    wrong = seen[(panel != alleles[:, None])[~np.isnan(alleles)]].sum() / seen.sum()
    assert_allclose(ha.baum_welch(spec, sequence, max_iter=1).model.emissions.mismatch, wrong, rtol=1e-9)


def test_a_packed_panel_a_saved_model_and_a_sample_keep_the_alleles(tmp_path):
    panel = np.random.default_rng(0).integers(2, size=(30, 19))
    spec, everything = model(panel, 0.0), (np.arange(30)[:, None], np.arange(19))
    ha.save(spec, tmp_path / "model.json")
    packed = CopyingEmissions(np.packbits(panel, axis=1), 0.0, n_haplotypes=19)
    for family in (spec.emissions, packed):
        assert_array_equal(family.alleles(*everything), panel)
    assert_array_equal(packed.taken([18, 2]).alleles(everything[0], [0, 1]), panel[:, [18, 2]])
    sample = ha.sample(spec, covariates={"site": np.arange(30)}, seed=0)
    assert_array_equal(sample.sequence[:, 0], panel[np.arange(30), sample.path])
    loaded = ha.load(tmp_path / "model.json")
    assert ha.log_likelihood(loaded, sample.sequence) == pytest.approx(ha.log_likelihood(spec, sample.sequence))
    assert model(panel).emissions.n_parameters() == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: model(np.array([[0, 1], [1, 2]])), "haplotype 1 of the panel has 2 at site 1"),
        (lambda: model(np.ma.masked_equal([[0, 1]], 0)), "has nan at site 0"),
        (lambda: model(np.eye(2), 1.5), "mismatch"),
        (lambda: CopyingEmissions(np.eye(2), 0.1, n_haplotypes=2), "uint8, with 1 columns"),
        (lambda: ha.log_likelihood(model(np.eye(2)), np.array([0, 1])), "at_sites"),
        (lambda: ha.log_likelihood(model(np.eye(2)), np.array([[0, 2]])), "sites, 0 to 1"),
        (lambda: ha.log_likelihood(model(np.eye(2)), np.array([[2, 0]])), "is 2"),
        (lambda: model(np.eye(2)).emissions.at_sites([0, 1, 1]), r"sites need \(2,\)"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ha.InputError, match=message):
        call()
