"""Direct maximisation and standard errors on the parameters of a state graph."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hmmadapters as ha
import hmmreference as reference
from hmmadapters.api.reading import read
from hmmadapters.training.direct import Likelihood
from hmmadapters.training.examples import Examples
from hmmreference import drawn, unfolding
from tests.graph.drawings import always, drawings


def assert_gradient_is_right(spec, texts):
    sequences = dict(enumerate(texts))

    def total(model):
        return sum(ha.log_likelihood(model, text) for text in texts)

    likelihood, rng = Likelihood(spec, Examples(*read(spec, sequences)), None), np.random.default_rng(0)
    vector = likelihood.free.vector
    assert likelihood.with_gradient(vector)[0] == pytest.approx(total(spec), abs=1e-10)
    assert len(set(likelihood.free.names())) == len(likelihood.free.estimates(spec))
    point, step = vector + rng.normal(0, 0.3, len(vector)), rng.normal(0, 1e-5, len(vector))
    ahead, behind = (total(likelihood.free.spec(point + each)) for each in (step, -step))
    assert likelihood.with_gradient(point)[1] @ step == pytest.approx((ahead - behind) / 2, rel=1e-5, abs=1e-12)


@settings(max_examples=60)
@given(drawings(), st.sampled_from([(), ("start",), ("ends",), ("transitions",), ("emissions",)]), st.booleans())
def test_the_gradient_is_that_of_the_likelihood(drawing, frozen, keeps_hubs):
    with always(-(10**9) if keeps_hubs else math.inf):
        spec = drawing[0].spec().replace(frozen=frozen)
    sequences = [ha.sample(spec, 7 if spec.ends is None else None, seed=seed).sequence for seed in range(3)]
    assert_gradient_is_right(spec, sequences)


def test_the_gradient_with_mirrors_tied_copies_and_ambiguity_codes_in_words():
    gene = ha.ModelBuilder(ha.DNA).state("codon", {"ATG": 0.5, "AGC": 0.2, "CTC": 0.3}, start=1)
    gene.edge("codon", "codon", 0.3).edge("codon", "gap", 0.7)
    gene.state("gap", [0.1, 0.2, 0.3, 0.4], to={"end": 1}, duration=ha.Empirical([0.2, 0.3, 0.5]))
    whole = ha.ModelBuilder(ha.DNA).silent("hub", start=1, to={"a": 0.3, "b": 0.3, "c": 0.4})
    for name, part in {"a": gene, "b": gene, "c": gene.mirrored()}.items():
        whole.add(name, part, to={"hub": 1}, tied=True)
    assert_gradient_is_right(whole.spec(), ["ATGCCANGTTCATNTCA", "TTGAGNNCTAAYGCAT", "ANCGNCTCRT"])


NAMES = ["transition[a -> a]", "transition[hub -> a]", "transition[hub -> b]", "duration[run, mean]"]
NAMES += ["emission[a, x]", "emission[b, x y]", "emission[b, y y]", "emission[run, x]"]
TRUE = np.array([0.7, 0.3, 0.3, 6.0, 0.8, 0.6, 0.3, 0.1])


def graph_of(stay, to_a, to_b, mean, in_a, xy, yy, in_run):
    states = {
        "a": drawn.State(np.array([in_a, 1 - in_a])),
        "b": drawn.State(np.array([[0, xy], [1 - xy - yy, yy]]), 2),
        "run": drawn.State(np.array([in_run, 1 - in_run]), 1, drawn.Minimum(3, mean)),
    }
    edges = {("begin", "hub"): 1, ("hub", "a"): to_a, ("hub", "b"): to_b, ("hub", "run"): 1 - to_a - to_b}
    edges |= {("a", "a"): stay, ("a", "hub"): 1 - stay, ("b", "b"): stay, ("b", "hub"): 1 - stay, ("run", "hub"): 1}
    return drawn.Graph(states, edges)


def builder_of(graph):
    builder = ha.ModelBuilder("xy").silent("hub")
    for name, state in graph.states.items():
        duration = ha.Minimum(*state.duration) if name == "run" else None
        builder.state(name, state.table, length=state.length, duration=duration)
    for (source, target), probability in graph.edges.items():
        builder.edge(source, target, probability, tie="stay" if source == target else None)
    return builder


def test_standard_errors_agree_with_the_references_hessian():
    spec = builder_of(graph_of(*TRUE)).spec()
    codes = spec.alphabet.encode(ha.sample(spec, 600, seed=2).sequence)
    fit = ha.baum_welch(spec, codes, method="direct", tol=1e-9)
    table = fit.summary().loc[NAMES]

    def log_likelihood(values):
        graph = graph_of(*values)
        words = {name: np.log(graph.states[name].table[codes]) for name in ("a", "run")}
        pairs = graph.states["b"].table
        words["b"] = reference.logspace.log(np.append(pairs[codes[:-1], codes[1:]], pairs[codes[-1]].sum()))
        return reference.log_likelihood(*unfolding.unfold(graph, words, False)[:2])

    best, steps, hessian = table.estimate.to_numpy(), 1e-4 * np.diag(TRUE), np.zeros((8, 8))
    for i, j in itertools.combinations_with_replacement(range(8), 2):
        corners = [a * b * log_likelihood(best + a * steps[i] + b * steps[j]) for a in (1, -1) for b in (1, -1)]
        hessian[i, j] = hessian[j, i] = sum(corners) / (4 * steps[i, i] * steps[j, j])
    assert fit.log_likelihood == pytest.approx(log_likelihood(best), abs=1e-8)
    assert_allclose(table.standard_error, np.linalg.inv(-hessian).diagonal() ** 0.5, rtol=1e-3)
    assert fit.n_parameters == 8 and fit.aic == pytest.approx(16 - 2 * log_likelihood(best))
    assert fit.bic == pytest.approx(8 * math.log(600) - 2 * log_likelihood(best))


@pytest.mark.parametrize("pseudocount", [0.5, {"transitions": {("hub", "a"): 9, ("b", "b"): 4}, "emissions": 1}])
def test_direct_maximisation_ends_where_em_does(pseudocount):
    spec = builder_of(graph_of(*TRUE)).spec()
    text = ha.sample(spec, 600, seed=0).sequence
    by_em, direct = (
        ha.baum_welch(spec, text, method=each, pseudocount=pseudocount, tol=1e-8, max_iter=2000)
        for each in ("baum-welch", "direct")
    )
    assert direct.objectives[-1] == pytest.approx(by_em.objectives[-1], abs=1e-5)
    assert_allclose(direct.model.drawing.probabilities, by_em.model.drawing.probabilities, atol=1e-3)


def test_seen_durations_have_their_textbook_errors_and_numbers_go_by_the_named_state():
    short = ha.Empirical([0.3, 0.3, 0.4])
    builder = ha.ModelBuilder().state("low", {"mean": 0, "variance": 1}, start=1, to={"high": 1}, duration=short)
    builder.state("high", {"mean": 90, "variance": 1}, to={"end": 1}, duration=ha.NegativeBinomial(2, 4))
    rng, lengths = np.random.default_rng(0), [(1, 2), (1, 9), (3, 4), (1, 5)]
    sequences = [rng.normal(np.repeat([0, 90], each)) for each in lengths]
    table = ha.baum_welch(builder.build(), sequences, tol=1e-10).summary()
    assert table.estimate["duration[high, mean]"] == pytest.approx(5)
    assert table.standard_error["duration[high, mean]"] == pytest.approx(math.sqrt(5 * 3 / 2 / 4), rel=1e-4)
    assert table.standard_error["duration[low, 1]"] == pytest.approx(math.sqrt(0.75 * 0.25 / 4), rel=1e-4)
    assert (table.estimate["duration[low, 2]"], table.note["duration[low, 2]"]) == (0, "on a boundary")
    assert table.standard_error["mean[high]"] == pytest.approx(table.estimate["sd[high]"] / math.sqrt(20), rel=1e-4)


def test_two_routes_between_the_same_states_are_not_identified():
    builder = ha.ModelBuilder("xy").state("a", "x", start=1, to={"a": 0.5, "b": 0.2, "detour": 0.3})
    builder.silent("detour", to={"b": 1}).state("b", "y", to={"a": 1})
    table = ha.baum_welch(builder.spec(), "xxyxxxyxyxxx").summary()
    assert table.note.to_dict() == {
        "transition[a -> a]": "",
        "transition[a -> b]": "not identified",
        "transition[a -> detour]": "not identified",
    }
    assert table.standard_error["transition[a -> a]"] == pytest.approx(math.sqrt(5 / 8 * 3 / 8 / 8), rel=1e-4)
