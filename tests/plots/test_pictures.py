import shutil
import subprocess
from io import BytesIO
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hmmadapters as ha
from hmmadapters.display.bins import Bins
from hmmadapters.display.diagram import diagram_of
from hmmadapters.plots.overview import overview
from hmmadapters.plots.state_graph import GraphPlot

NAMES = ["$x^$", "<b>&amp;", '_"\\N']
ODD = ha.ModelSpec(
    [1, 0, 0], np.full((3, 3), 1 / 3), [[0.5, 0.5], [0.9, 0.1], [0.1, 0.9]], alphabet="$<", state_names=NAMES
)
CASINO = ha.ModelSpec(
    [0.5, 0.5],
    [[0.95, 0.05], [0.1, 0.9]],
    [[1 / 6] * 6, [0.1] * 5 + [0.5]],
    alphabet="123456",
    state_names=["fair", "loaded"],
)


def texts(svg):
    return {"".join(each.itertext()) for each in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")}


@pytest.mark.parametrize(
    "draw",
    [
        overview,
        ha.plots.transitions,
        lambda model: ha.plots.trellis(model, "$<$"),
        lambda model: ha.plots.posteriors(model, "$<$"),
        lambda model: ha.plots.training(dict.fromkeys(NAMES, ha.Fit(model, [-2.0, -1.0], "max_iter"))),
    ],
)
def test_names_stay_text(draw, tmp_path):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ha.plots.save(draw(ODD), tmp_path / "a.svg")
    found = texts((tmp_path / "a.svg").read_bytes())
    assert all(any(name in text for text in found) for name in NAMES)


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_shows_names_as_they_are():
    svg = subprocess.run(["dot", "-Tsvg"], input=ha.plots.dot(ODD).encode(), capture_output=True, check=True).stdout
    assert texts(svg) >= {*NAMES, "begin", "0.333"}


def test_notebook_html_is_well_formed_and_keeps_names():
    drawn = ha.sample(ODD, 2000, seed=0)
    shown = [ODD, drawn, ha.viterbi(ODD, drawn.sequence), ha.posteriors(ODD, drawn.sequence), ha.accelerate(ODD)]
    pages = [each._repr_html_() for each in shown]
    for page in pages:
        assert all(name in "".join(ElementTree.fromstring(page).itertext()) for name in NAMES)
    assert f"and {len(drawn.segments) - 16:,} more" in pages[1]
    assert "stopped after 1 iteration;" in ha.Fit(ODD, [-2.0, -1.0], "max_iter")._repr_html_()


def test_an_unfinished_model_leaves_the_notebook_to_its_repr():
    from pomegranate.distributions import Categorical, Normal

    for kind in (ha.DenseHMM, ha.SparseHMM):
        for distributions in (None, [Normal(), Normal()], [Categorical(), Categorical()]):
            assert kind(distributions)._repr_html_() is None


@given(st.data(), st.lists(st.floats(-9, 9) | st.just(np.nan), min_size=1, max_size=40), st.integers(1, 9))
def test_bins_agree_with_slicing_however_the_values_arrive(data, values, n_bins):
    values, start = np.array(values), data.draw(st.integers(0, len(values) - 1))
    bins = Bins(1, start, data.draw(st.integers(start + 1, len(values))), n_bins)
    step = data.draw(st.integers(1, 12))
    for first in data.draw(st.permutations(range(0, len(values), step))):
        bins.add(first, values[None, first : first + step])
    known = [part[~np.isnan(part)] for part in np.split(values, bins.edges)[1:-1]]
    for found, reduce in [(bins.least, np.min), (bins.mean, np.mean), (bins.greatest, np.max)]:
        np.testing.assert_allclose(found[0], [reduce(part) if len(part) else np.nan for part in known], atol=1e-12)


def test_a_peak_of_one_position_in_a_million_is_painted():
    model = ha.ModelSpec([1, 0], [[0.5, 0.5]] * 2, np.eye(2))
    sequence = np.zeros(10**6, np.uint8)
    sequence[612_345] = 1
    figure = ha.plots.posteriors(model, sequence)
    pixels = matplotlib.image.imread(BytesIO(figure._repr_png_()))
    for ax, height in [(figure.axes[0], 0.93), (figure.axes[-1], 0.9)]:  # the path, and the posterior
        x, y = ax.transData.transform((612_345, height)).astype(int)
        row = pixels[len(pixels) - 1 - y]
        is_orange = row[:, 0] - row[:, 2] > 0.1
        assert 0 < is_orange[x - 3 : x + 4].sum() == is_orange.sum()


def test_a_window_shows_the_posteriors_of_the_whole_sequence():
    drawn = ha.sample(CASINO, 300, seed=0)
    result = ha.posteriors(CASINO, drawn.sequence)
    for given_ in [(CASINO, drawn.sequence), (result,)]:
        figure = ha.plots.posteriors(*given_, truth=drawn.states, labels=["loaded"], start=100, end=110)
        x, y = figure.axes[-1].collections[-1].get_paths()[0].vertices.T
        assert (x.min(), x.max()) == (100, 110)
        np.testing.assert_allclose(np.unique(y[y > 0]), np.sort(result["loaded"][100:110]), rtol=1e-12)


def test_the_trellis_holds_the_exact_scores_and_pointers():
    exact, [ax] = ha.trellis(CASINO, "1266666"), ha.plots.trellis(CASINO, "1266666").axes
    written = [float(text.get_text()) for text in ax.texts]
    np.testing.assert_allclose(written, np.array(exact.values, float).ravel(), rtol=5e-3)  # three digits
    assert [link[0, 1] for link in ax.collections[0].get_segments()] == np.ravel(exact.pointers[1:]).tolist()
    assert list(ax.lines[0].get_ydata()) == exact.path


@given(st.integers(1, 7), st.integers(0, 2**32))
def test_any_graph_has_all_its_arrows_and_no_overlapping_states(n_states, seed):
    rng = np.random.default_rng(seed)
    start, *rows, ends = rng.random((n_states + 2, n_states)) < rng.random()
    spec = ha.ModelSpec(start, rows, np.ones((n_states, 1)), ends, check_sums=False)
    plot = GraphPlot(diagram_of(spec))
    assert np.array_equal(plot.links[:n_states, :n_states], rows)
    assert sum(len(arrow.points) > 10 for arrow in plot.arrows) == plot.links.sum()
    gaps = plot.centres[:, None] - plot.centres
    reach = plot.radii[:, None] + plot.radii
    assert (np.hypot(gaps.real / reach.real, gaps.imag / reach.imag) < 1).sum() == len(plot.nodes)


def test_thousands_of_states_are_drawn_as_maps():
    states = np.arange(3000)
    edges = ha.Edges(states, np.roll(states, 1), np.ones(3000))
    model = ha.ModelSpec(np.full(3000, 1 / 3000), edges, ha.PoissonEmissions(states + 1.0))
    assert overview(model).axes[0].images[0].get_array().count() >= 400
    result = ha.Posteriors(np.eye(5, 3000), 0.0, model)
    assert ha.plots.posteriors(result, path=[0, 1, 2, 3, 4]).axes[0].images[0].get_array().sum() == 5
    assert len(model._repr_html_()) < 20_000
    with pytest.raises(ha.InputError, match=r"not 3,000 .* plots\.transitions"):
        ha.plots.graph(model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": 3}, "hold nothing"),
        ({"labels": ["fare"]}, "no label 'fare'"),
        ({"truth": [0, 1]}, "truth has 2 states"),
        ({"path": [0, 1, -1]}, "0 to 1"),
        ({"truth": "FFL"}, "has 'F'"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ha.InputError, match=message):
        ha.plots.posteriors(CASINO, "126", **options)
