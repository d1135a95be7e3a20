"""Where a drawing meets another feature: new names, pomegranate's training, model files."""

import numpy as np
import pytest
import torch

import hmmadapters as ha
from hmmadapters.graph import durations

LOW, HIGH = {"mean": 0, "variance": 1}, {"mean": 4, "variance": 1}
MIXTURES = [{"weights": [0.4, 0.6], "means": [mean, mean + 1], "variances": [1, 2]} for mean in (0, 4)]


def two_routes(first, second, alphabet=None, **options):
    """From "a" to "b" directly with 0.2, or through "s" with 0.3."""
    builder = ha.ModelBuilder(alphabet, **options).silent("s", to={"b": 1})
    builder.state("a", first, start=1, to={"a": 0.5, "b": 0.2, "s": 0.3})
    return builder.state("b", second, to={"a": 0.5, "b": 0.5})


def reloaded(model, folder):
    ha.save(model, folder / "model.json")
    return ha.load(folder / "model.json", as_spec=True)


def test_new_names_and_emissions_keep_the_drawing(tmp_path):
    builder = two_routes("x", "y", "xy")
    spec, model = builder.spec(), ha.accelerate(builder.build(), state_names=["p", "q"])
    model.labels = ["P", "Q"]
    for changed, text, labels in [
        (spec.replace(labels=["P", "Q"]), "xy", "PQ"),
        (spec.replace(state_names=["p", "q"]), "xy", "pq"),
        (spec.replace(alphabet="HT"), "HT", "ab"),
        (spec.replace(emissions=[[0, 1], [1, 0]]), "yx", "ab"),
        (model, "xy", "PQ"),
    ]:
        for each in (changed, reloaded(changed, tmp_path)):
            parse = ha.viterbi(each, text)
            assert np.exp(parse.log_probability) == pytest.approx(0.3, rel=1e-12)  # the best route, not both
            assert [segment.label for segment in parse.segments] == list(labels)
    with pytest.raises(ha.InvalidModel, match="two states are named 's'"):
        spec.replace(state_names=["a", "s"])
    with pytest.warns(UserWarning, match="only its compiled states"):
        assert spec.replace(start=[0.5, 0.5]).drawing is None
    assert spec.replace(start=[0.5, 0.5], drawing=None).drawing is None


@pytest.mark.parametrize(
    "pair",
    [(LOW, HIGH), MIXTURES, [{"mean": [mean], "covariance": [[1]]} for mean in (0, 4)], (LOW, {"rate": 4})],
    ids=["diagonal", "mixture", "full", "mixed"],
)
def test_a_built_model_keeps_its_variance_floor(pair):
    data = np.array([0.0] * 10 + [3, 4, 6, 5, 2, 4, 7] + [0.0] * 10)[:, None]
    model = two_routes(*pair, min_variance=0.25).build()
    for trained in (ha.baum_welch(model, data, max_iter=30).model, model.fit(torch.tensor(data[None]))):
        first = trained.distributions[0]
        variances = [each.covs.item() for each in getattr(first, "distributions", [first])]
        assert min(variances) == pytest.approx(0.25, rel=1e-9)


def test_the_variance_floor_survives_a_pomegranate_model(tmp_path):
    assert reloaded(two_routes(LOW, HIGH, min_variance=0.25).build(), tmp_path).emissions.min_variance == 0.25


def test_a_built_model_of_tracks_takes_pseudocounts():
    model = ha.ModelBuilder().state("a", {"probability": 0.5}, start=1, to={"a": 1}).build()
    fit = ha.baum_welch(model, np.array([1, 1, 1]), pseudocount=1, max_iter=1)
    assert fit.model.distributions[0].probs.item() == pytest.approx(4 / 5, rel=1e-12)
    assert fit.objectives[-1] == pytest.approx(4 * np.log(0.8) + np.log(0.2), rel=1e-12)


def test_frozen_mixtures_stay_frozen_in_pomegranate(tmp_path):
    spec = two_routes(*MIXTURES).spec().replace(frozen=["emissions"])
    model, data = ha.accelerate(spec), ha.sample(spec, 50, seed=0).sequence
    for trained in (ha.baum_welch(model, data, max_iter=2).model, model.fit(torch.tensor(data[None]))):
        saved = reloaded(trained, tmp_path)
        assert saved.frozen == {"emissions"}
        assert np.array_equal(saved.emissions.means, spec.emissions.means)


def test_viterbi_training_of_a_drawing_never_falls():
    spec = two_routes([0.6, 0.4], [0.4, 0.6], "xy").spec()
    for seed in range(30):
        text = ha.sample(spec, 30, seed=seed).sequence
        fit = ha.baum_welch(spec, text, method="viterbi", pseudocount=1)
        assert fit.converged and np.diff(fit.objectives).min() >= 0


def skippable(probability, **options):
    """A route from "a" to "b" with `probability` cubed, beside a likely one through "c"."""
    builder = ha.ModelBuilder("xy", **options).state("a", "x", start=1, to={"s": probability, "c": 1 - probability})
    for name, onward in ("st", "tb"):
        builder.silent(name, to={onward: probability, "c": 1 - probability})
    return builder.state("c", [0.5, 0.5], to={"b": 1}).state("b", "y", to={"end": 1})


def test_routes_that_underflow_are_refused_or_dropped_on_request(tmp_path):
    with pytest.raises(ha.InvalidModel, match=r"from 'a' to 'b' is too improbable.*drop_tiny_routes"):
        skippable(1e-110).spec()
    spec = reloaded(skippable(1e-110, drop_tiny_routes=True).spec(), tmp_path)
    assert ha.log_likelihood(spec, ["xy", "xxy"]) == pytest.approx([-np.inf, np.log(0.5)], rel=1e-12)


def test_a_trained_profile_loads_though_its_longest_deletions_underflow(tmp_path):
    builder, n = ha.ModelBuilder("xy").edge("begin", "M0", 0.9).edge("begin", "D0", 0.1), 150
    for at in range(n):
        onward = {f"M{at + 1}": 0.99, f"D{at + 1}": 0.01} if at < n - 1 else {"end": 1}
        builder.state(f"M{at}", [0.5, 0.5], to=onward).silent(f"D{at}", to=onward)
    texts = ["x" * (n - 1), "y" * n]
    trained = ha.baum_welch(builder.spec(), texts, max_iter=1, pseudocount=1e-5).model
    assert ha.log_likelihood(reloaded(trained, tmp_path), texts) == pytest.approx(ha.log_likelihood(trained, texts))
    assert "drop_tiny_routes" in (tmp_path / "model.json").read_text()


@pytest.mark.parametrize(("mean", "length"), [(1e7, 3), (1e100, 3), (1e7, 40)])
def test_a_long_negative_binomial_costs_only_what_the_sequence_needs(monkeypatch, mean, length):
    monkeypatch.setattr(durations, "_FIRST_REACH", 8)
    builder = ha.ModelBuilder("x").state("a", "x", start=1, to={"end": 1}, duration=ha.NegativeBinomial(2, mean))
    expected = np.log(length - 1) + 2 * np.log(2 / mean) + (length - 2) * np.log1p(-2 / mean)
    assert ha.viterbi(builder.spec(), "x" * length).log_probability == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: ha.ModelBuilder("DNA").state("a", [0.25] * 4), "give ha.DNA, not 'DNA'"),
        (lambda: ha.learn("ACGT", 2, alphabet="DNA"), "give ha.DNA, not 'DNA'"),
        (lambda: ha.ModelBuilder(4), "letters or a list of words"),
        (lambda: ha.ModelBuilder().state("a", [1], to=["a"]), "must map states to probabilities"),
        (lambda: ha.ModelBuilder().state("a", like=0), "must be a state's name"),
        (lambda: ha.ModelBuilder().add("p", two_routes(LOW, HIGH).spec()), "must be a ModelBuilder"),
        (lambda: ha.Empirical.of_lengths([2, 3], pseudocount=-1), "pseudocount must be"),
        (lambda: ha.ModelSpec([1, 0], ha.Edges([0, 1.7], [1, 0], [1, 1])), "whole numbers"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(ha.InputError, match=message):
        mistake()
