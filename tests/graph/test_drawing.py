"""What users draw: mistakes, ties, sub-models and durations."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hmmadapters as ha


def coin(**to):
    return ha.ModelBuilder("HT").state("fair", [0.5, 0.5], start=1, to=to)


def edges(model):
    return {edge[:2]: edge.probability for edge in ha.to_spec(model).drawing.edges}


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: coin(fair=0.9), "'fair'.*0.9"),
        (lambda: coin(fiar=1), "no state 'fiar'; is it 'fair'"),
        (lambda: coin(fair=0.5, stuck=0.5).state("stuck", "H"), "'stuck'"),
        (lambda: coin(fair=0.5, end=0.25, trap=0.25).state("trap", "H", to={"trap": 1}), "'trap'"),
        (lambda: coin(a=1).silent("a", to={"b": 1}).silent("b", to={"a": 0.5, "fair": 0.5}), "'a'.*'b'|'b'.*'a'"),
        (lambda: coin(fair=1).state("fair", "H"), "two states are named 'fair'"),
        (lambda: coin(fair=1).edge("fair", "fair"), "given twice"),
        (lambda: coin(fair=1).state("end", "H"), "cannot name a state"),
        (lambda: coin(bent=1).state("bent", [0.5, 0.4], to={"bent": 1}), "'bent'.*0.9"),
        (lambda: coin(bent=1).state("bent", [0.5, 0.25, 0.25], to={"bent": 1}), "'bent' have shape"),
        (lambda: coin(bent=1).state("bent", "X", to={"bent": 1}), "'bent' have 'X'"),
        (lambda: coin(bent=1).state("bent", like="fare", to={"bent": 1}), "no state 'fare'"),
        (lambda: coin(fair=1.5, end=-0.5), "'fair' to 'end'"),
        (lambda: coin(fair=0.5, end=0.5).mirrored(), "DNA or RNA"),
        (lambda: coin(fair=0.5, end=0.5).repeated(10**7), "the limit is"),
        (lambda: coin(long=1).state("long", "H", duration=ha.Minimum(10**9, 10**9)), "the limit is"),
        (lambda: coin(long=1).state("long", "H", duration=ha.NegativeBinomial(5, 3)), "at least the shortest, 5"),
        (lambda: ha.ModelBuilder("HT"), "no state"),
    ],
)
def test_mistakes_are_named(draw, message):
    with pytest.raises(ha.InvalidModel, match=message):
        draw().spec()


def test_viterbi_takes_one_route_through_silent_states():
    """Two routes to "x" are worth more together than the one to "y", but each is worth less."""
    builder = ha.ModelBuilder("a").silent("left", start=0.3, to={"x": 1}).silent("right", start=0.3, to={"x": 1})
    spec = builder.state("x", "a", to={"end": 1}).state("y", "a", start=0.4, to={"end": 1}).spec()
    parse = ha.viterbi(spec, "a")
    assert (parse.states, parse.log_probability) == (["y"], pytest.approx(math.log(0.4)))
    assert ha.posterior_decode(spec, "a").states == ["x"]


def test_tied_edges_and_emissions_pool_their_counts():
    builder = ha.ModelBuilder("abc").state("one", {"a": 0.5, "b": 0.5}, start=1).state("two", like="one")
    builder.state("mark", "c", to={"two": 1})
    builder.edge("one", "one", 0.5, tie="stay").edge("one", "mark", 0.5)
    builder.edge("two", "two", 0.5, tie="stay").edge("two", "end", 0.5)
    model = ha.baum_welch(builder.spec(), "aaaaacab", max_iter=1).model
    assert edges(model)["one", "one"] == edges(model)["two", "two"] == pytest.approx(5 / 7)
    assert_allclose(model.emissions.probabilities[:2], [[6 / 7, 1 / 7, 0]] * 2)


def test_sub_models_join_and_repeat():
    unit = ha.ModelBuilder("ab").state("letter", [0.75, 0.25], start=1, to={"end": 1})
    spec = ha.ModelBuilder.joined({"head": unit, "tail": unit.repeated(2, again=0.5)}).spec()
    parse = ha.viterbi(spec, "abab")
    assert parse.states == ["head.letter", "tail.1.letter", "tail.2.letter", "tail.2.letter"]
    assert parse.log_probability == pytest.approx(math.log((0.75 * 0.25) ** 2 * 0.5 * 0.5))
    trained = ha.baum_welch(spec, "abab", max_iter=1).model
    assert_allclose(trained.emissions.probabilities, [[1, 0], [1 / 3, 2 / 3], [1 / 3, 2 / 3]])


def test_a_tied_mirror_learns_from_both_strands():
    site = ha.ModelBuilder(ha.DNA).state("word", {"AAC": 0.5, "ACC": 0.5}, start=1, to={"end": 1})
    both = ha.ModelBuilder(ha.DNA).add("plus", site, start=0.5, to={"end": 1}, tied=True)
    spec = both.add("minus", site.mirrored(), start=0.5, to={"end": 1}, tied=True).spec()
    trained = ha.baum_welch(spec, ["AAC", "GTT", "GTT", "ACC"], max_iter=1).model
    assert_allclose(np.exp(ha.log_likelihood(trained, ["AAC", "GTT", "GGT"])), [3 / 8, 3 / 8, 1 / 8])


@pytest.mark.parametrize(
    ("true", "guess"),
    [
        (ha.Minimum(4, 9), ha.Minimum(4, 20)),
        (ha.NegativeBinomial(3, 9), ha.NegativeBinomial(3, 20)),
        (ha.Empirical({2: 0.5, 4: 0.2, 6: 0.3}), ha.Empirical([1 / 6] * 6)),
    ],
)
def test_training_recovers_a_duration(true, guess):
    def channel(duration):
        builder = ha.ModelBuilder().state("shut", {"mean": 0, "variance": 1}, start=1, to={"shut": 0.9, "open": 0.1})
        return builder.state("open", {"mean": 4, "variance": 1}, to={"shut": 1}, duration=duration).spec()

    fit = ha.baum_welch(channel(guess), ha.sample(channel(true), 60_000, seed=0).sequence)
    assert fit.model.drawing.states[1].duration.mean == pytest.approx(true.mean, rel=0.03)
