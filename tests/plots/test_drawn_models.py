"""Pictures and summaries of a model from the builder speak in the states as drawn."""

import numpy as np
import pytest
from scipy.stats import nbinom, norm

import hmmadapters as ha
from hmmadapters.display.summary import summary_text
from hmmadapters.plots import tracks


def two_routes():
    """The routes to "b" sum to 0.6, yet the best single route leads to "a"."""
    drawn = ha.ModelBuilder("x").state("a", "x", start=0.4, to={"a": 1}).state("b", "x", to={"b": 1})
    return drawn.silent("left", start=0.3, to={"b": 1}).silent("right", start=0.3, to={"b": 1}).spec()


def test_the_path_shown_is_that_of_viterbi(monkeypatch):
    [ax] = ha.plots.trellis(two_routes(), "xx").axes
    assert list(ax.lines[0].get_ydata()) == [0, 0]
    assert [text.get_text() for text in ax.texts] == ["0.4", "0.3"] * 2
    monkeypatch.setattr(tracks, "draw_tracks", lambda spec, bins, batch, paths, *_: paths)
    assert ha.plots.posteriors(two_routes(), "xx")["Viterbi"].tolist() == [0, 0]


def test_a_trellis_scores_long_visits_exactly():
    drawn = ha.ModelBuilder().state("b", {"mean": 0, "variance": 1}, start=0.5, to={"b": 1})
    drawn.state("a", {"mean": 0.5, "variance": 1}, start=0.5, duration=ha.NegativeBinomial(2, mean=3), to={"b": 1})
    [ax] = ha.plots.trellis(drawn.spec(), np.zeros(16), logs=True).axes
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", "a"]
    lengths = np.arange(1, 17)
    expected = np.log(0.5) + nbinom.logsf(lengths - 3, 2, 2 / 3) + lengths * norm.logpdf(0.5)
    np.testing.assert_allclose([float(text.get_text()) for text in ax.texts[1::2]], expected, rtol=5e-4)  # four digits


def test_summaries_name_words_durations_and_silent_states():
    drawn = ha.ModelBuilder(ha.DNA).state("spacer", [0.25] * 4, start=1, to={"spacer": 0.9, "codon": 0.1})
    drawn.state("codon", {"GCC": 0.7, "CTG": 0.3}, duration=ha.Minimum(10, mean=40), to={"next": 1})
    spec = drawn.silent("next", to={"spacer": 1}).spec()
    for text in (summary_text(spec, None), spec._repr_html_(), ha.plots.dot(spec)):
        assert all(part in text for part in ("GCC", "lasts 10+, mean 40", "next"))
        assert "codon[" not in text and "order" not in text
    assert "2 states (spacer, codon)" in repr(spec)


@pytest.mark.parametrize(("given", "cure"), [(ha.ModelBuilder("x"), r"\.spec"), (ha.MarkovChain([[1]]), r"\.to_spec")])
def test_what_only_describes_a_model_is_told_how_to_become_one(given, cure):
    with pytest.raises(ha.InvalidModel, match=cure):
        ha.plots.graph(given)
