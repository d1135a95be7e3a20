"""The motif HMM, and the site posteriors that stand in for its forward and backward passes."""

import numpy as np
import pytest
from hypothesis import given, settings

import hmmadapters as ha
from hmmadapters.models.motifs import Background, Motif, call_sites, hmm
from hmmadapters.models.motifs.prediction import calling
from hmmadapters.models.motifs.prediction.calling import flanking_background
from hmmreference import motifs as reference
from tests.models.motifs.strategies import motifs, random_codes, random_motif, seeds, spelled


@settings(max_examples=30)
@given(motifs(), seeds)
def test_posteriors_match_enumeration_however_the_sequence_is_cut(motif, seed):
    random = np.random.default_rng(seed)
    codes, rate = random_codes(random, random.integers(8), unknown=0.1), random.uniform(0.01, 0.9)
    background, both_strands = flanking_background(motif, None), bool(random.integers(2))
    odds = reference.site_odds(motif.tables, background.probabilities, codes, both_strands)
    expected, _ = reference.site_posteriors(odds / len(odds), motif.width, rate)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(calling, "_BLOCK", int(random.integers(1, 9)))
        placements = calling.WindowOdds(motif, background, both_strands).placements(np.array(codes, np.uint8), rate)
        np.testing.assert_allclose(np.hstack(list(placements.posteriors())), expected, rtol=1e-9, atol=1e-14)


@pytest.mark.parametrize(("order", "background_order"), [(0, 0), (0, 2), (2, 1)])
def test_the_hmm_gives_the_same_posteriors(order, background_order):
    random = np.random.default_rng(order)
    motif = random_motif(random, 5, order).against(Background(random.dirichlet([3] * 4, (4,) * background_order)))
    spec, text = hmm(motif, rate=0.05, as_spec=True), spelled(random_codes(random, 200))
    whole_sites = spec.replace(
        ends=[name in ("background", "plus.5", "minus.1") for name in spec.state_names], drawing=None
    )
    firsts = [spec.state_names.index(name) for name in ("plus.1", "minus.5")]
    expected = np.asarray(ha.posteriors(whole_sites, text))[:-4, firsts]
    calls = call_sites(motif, text, rate=0.05, min_posterior=1e-300)
    np.testing.assert_allclose(calls.posteriors, expected.sum(1), rtol=1e-9, atol=0)
    np.testing.assert_allclose(expected[calls.starts, calls.is_reverse * 1], expected.max(1), rtol=1e-8, atol=0)


def test_the_hmm_is_a_pomegranate_model_that_decodes_both_strands():
    model = hmm(Motif.from_sites(["AACGTCAG"] * 9))
    assert isinstance(model, ha.DenseHMM | ha.SparseHMM)
    segments = ha.viterbi(model, "TTAACGTCAGTTCTGACGTTGG").segments
    assert segments[1::2] == [("site +", 2, 10), ("site -", 12, 20)]


def test_a_palindrome_is_called_once_and_records_are_kept_apart():
    motif = Motif.from_sites(["GACGCGTC"] * 9, name="m")
    (hit,) = call_sites(motif, {"a": "TTGACG", "b": "CGTCGACGCGTCTT", "c": ""})
    assert hit[:6] == ("b", 4, 12, "m", "+", pytest.approx(motif.score("GACGCGTC")))
    assert 0.9 < hit.posterior < 1
    assert not call_sites(motif, "")


def test_threads_change_no_call():
    random = np.random.default_rng(0)
    several, text = [random_motif(random, width, 0) for width in (4, 5, 6)], spelled(random_codes(random, 500))
    one, two = (list(call_sites(several, text, rate=0.05, min_posterior=0.1, threads=n)) for n in (1, 2))
    assert one == two and {hit.end - hit.start for hit in one} == {4, 5, 6}
