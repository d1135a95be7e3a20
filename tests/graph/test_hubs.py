"""Models that keep their hubs, against the tours of the graph and against the same models multiplied out."""

import math
import pickle
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hmmadapters as ha
from hmmadapters.graph import hubs
from hmmreference import drawn
from tests.engine.harness import small_blocks
from tests.graph.drawings import always, drawings


def never():
    return mock.patch.object(hubs, "MIN_STATES", math.inf)


def stay_or_jump(n_states, end=0.0):
    """Two hubs in series, which may end. Each state also has a direct edge to itself and to the next."""
    rng, builder = np.random.default_rng(0), ha.ModelBuilder("ACGT")
    names = [f"s{state}" for state in range(n_states)]
    for name, after, table in zip(names, [*names[1:], names[0]], rng.dirichlet([1] * 4, n_states), strict=True):
        builder.state(name, table, to={name: 0.8, after: 0.05, "leave": 0.15})
    builder.silent("leave", to={"land": 0.9 - end, names[0]: 0.1} | ({"end": end} if end else {}))
    return builder.silent("land", start=1, to=dict(zip(names, rng.dirichlet([9] * n_states), strict=True)))


@settings(max_examples=120)
@given(drawings(), st.sampled_from([-(10**9), 1]), st.integers(0, 100))
def test_against_the_tours(drawing, saving, seed):
    builder, graph = drawing
    with always(saving):
        spec = builder.spec()
        sample = ha.sample(spec, 5 if spec.ends is None else None, seed=seed).sequence
        tours = drawn.all_tours(graph, sequence := spec.alphabet.encode(sample[:6]).tolist())
        if not tours:
            assert len(sample) > 6 and ha.log_likelihood(spec, sequence) == -math.inf
            return
        parse = ha.viterbi(spec, sequence)
    total, best = sum(tour.probability for tour in tours), max(tour.probability for tour in tours)
    assert ha.log_likelihood(spec, sequence) == pytest.approx(math.log(total), abs=1e-11)
    assert_allclose(ha.posteriors(spec, sequence), drawn.state_posteriors(graph, tours), rtol=1e-10, atol=1e-14)
    assert parse.log_probability == pytest.approx(math.log(best), abs=1e-11)
    assert max(tour.probability for tour in tours if list(tour.path) == parse.states) == pytest.approx(best, rel=1e-10)
    if spec.drawing is not None:
        counts = drawn.edge_counts(tours)
        for source, target, probability, _ in ha.baum_welch(spec, sequence, max_iter=1).model.drawing.edges:
            leaving = sum(count for edge, count in counts.items() if edge[0] == source)
            expected = counts[source, target] / leaving if leaving else graph.edges[source, target]
            assert probability == pytest.approx(expected, rel=1e-9, abs=1e-13)


@pytest.fixture(scope="module")
def twins():
    with never():
        flat = stay_or_jump(130, end=0.02).spec()
    return stay_or_jump(130, end=0.02).spec(), flat, ha.sample(flat, 60, seed=1)


def trained(model, text, **options):
    return ha.to_spec(ha.baum_welch(model, text, max_iter=2, tol=0, **options).model).transitions


VERBS = {
    "matrix": lambda model, text: model.transitions,
    "likelihood": ha.log_likelihood,
    "viterbi": lambda model, text: ha.viterbi(model, text).path,
    "posteriors": ha.posteriors,
    "labels": lambda model, text: ha.posteriors(model, text, labels=[None] * 59 + ["s3"]),
    "best paths": lambda model, text: [each.log_probability for each in ha.best_paths(model, text, 4)],
    "most accurate": lambda model, text: ha.most_accurate_path(model, text).path,
    "segments": lambda model, text: [each[3:] for each in ha.segment_posteriors(model, text)],
    "forecast": lambda model, text: ha.forecast(model, text, 3).probabilities,
    "training": lambda model, text: trained(model, text, pseudocount={"transitions": {("leave", "s0"): 3}}),
    "viterbi training": lambda model, text: trained(model, text, method="viterbi", pseudocount=0.1),
    "estimate": lambda model, text: ha.estimate(model, text, ha.viterbi(model, text)).transitions,
    "no drawing: viterbi": lambda model, text: ha.viterbi(model.replace(drawing=None), text).log_probability,
    "no drawing: training": lambda model, text: trained(model.replace(drawing=None), text),
    "pickle": lambda model, text: ha.log_likelihood(pickle.loads(pickle.dumps(model)), text),
    "pomegranate": lambda model, text: trained(ha.accelerate(model), text),
}


@pytest.mark.parametrize("verb", VERBS)
def test_verbs_agree_with_the_model_multiplied_out(twins, verb):
    spec, flat, sample = twins
    assert (spec.transition_model.n_hubs, flat.transition_model.n_hubs) == (1, 0)
    assert_allclose(VERBS[verb](spec, sample.sequence), VERBS[verb](flat, sample.sequence), rtol=1e-9, atol=1e-14)


def test_pomegranates_own_training_keeps_the_graph(twins):
    spec, _, sample = twins
    model = stay_or_jump(130, end=0.02).build()
    model.max_iter, model.tol = 2, -np.inf
    model.fit(spec.alphabet.encode(sample.sequence).reshape(1, -1, 1).astype(int))
    assert ha.to_spec(model).transition_model.n_hubs == 1
    assert_allclose(ha.to_spec(model).transitions, trained(spec, sample.sequence), rtol=1e-9, atol=1e-14)


def test_a_sparse_pomegranate_model_trains_through_its_hubs():
    """Branches of four states, of which the first cannot be entered."""
    rng, builder = np.random.default_rng(0), ha.ModelBuilder("ACGT")
    builder.silent("hub", start=1, to={f"{branch}.0": (branch > 0) / 59 for branch in range(60)})
    for branch, place in np.ndindex(60, 4):
        following = f"{branch}.{place + 1}" if place < 3 else "hub"
        builder.state(f"{branch}.{place}", rng.dirichlet([1] * 4), to={following: 1})
    with never():
        flat = builder.spec()
    model, text = builder.build(), ha.sample(flat, 200, seed=0).sequence
    fitted = ha.baum_welch(model, text, max_iter=2, tol=0).model
    assert type(fitted).__name__ == "SparseHMM" and ha.to_spec(fitted).transition_model.n_hubs == 1
    assert_allclose(ha.to_spec(fitted).transitions, trained(flat, text), rtol=1e-9, atol=1e-14)
    codes = flat.alphabet.encode(text).reshape(1, -1, 1).astype(int)
    assert fitted.log_probability(codes).item() == pytest.approx(ha.log_likelihood(fitted, text), rel=1e-12)


@pytest.mark.parametrize("length", [None, 2])
def test_samples_have_the_models_distribution(length):
    builder = ha.ModelBuilder("xy").silent("hub", start=1, to={"a": 0.3, "on": 0.7})
    builder.silent("on", to={"b": 0.4, "end": 0.5, "a": 0.1})
    builder.state("a", "x", to={"hub": 0.5, "b": 0.2, "end": 0.3}).state("b", "y", to={"on": 0.6, "hub": 0.4})
    with always():
        spec = builder.spec()
    rng, words = np.random.default_rng(0), ["xx", "xy", "yx", "yy"]
    samples = [ha.sample(spec, length, seed=rng).sequence for _ in range(600)]
    expected = np.exp(ha.log_likelihood(spec, words))
    expected *= len(samples) / (expected.sum() if length else spec.start.sum())
    assert (np.abs([samples.count(word) for word in words] - expected) < 4 * expected**0.5).all()


def test_a_profiles_chain_of_deletes_costs_its_length():
    builder, length = ha.ModelBuilder("xy").edge("begin", "d0"), 1000
    for node in range(length):
        on = {f"m{node + 1}": 0.4, f"d{node + 1}": 0.6} if node + 1 < length else {"end": 1}
        builder.state(f"m{node}", [0.3, 0.7], to=on).silent(f"d{node}", to=on | {f"m{node}": 0.0})
    spec = builder.spec()
    assert len(spec.transition_model.stored_edges.sources) < 30 * length
    ways = math.log(math.comb(length - 1, 380)) + 380 * math.log(0.4 * 0.7) + (length - 381) * math.log(0.6)
    assert ha.log_likelihood(spec, "y" * 380) == pytest.approx(ways, rel=1e-12)
    assert ha.viterbi(spec, "y" * 380).log_probability == pytest.approx(ways - math.log(math.comb(length - 1, 380)))


def test_a_route_too_improbable_for_a_float_is_saved_trained_and_validated(tmp_path):
    builder = ha.ModelBuilder("xy").state("a", "x", start=1, to={"a": 1, "hub": 1e-200}).state("b", "y", to={"b": 1})
    with always():
        model = builder.silent("hub", to={"a": 1, "b": 1e-200}).build()
        ha.save(model, tmp_path / "model.json")
        score = ha.log_likelihood(ha.load(tmp_path / "model.json"), "xy")
    assert score == pytest.approx(-400 * math.log(10), rel=1e-12)
    assert ha.to_spec(model).transition_model.n_hubs == 1
    assert ha.validate(model, "xy", log_likelihood=score, path=["a", "b"]).ok
    assert not ha.validate(model, "xy", log_likelihood=score - 1).ok
    assert ha.baum_welch(model, "xy", max_iter=1).log_likelihood == pytest.approx(0)
    model.edges.data[0, 1] -= 5
    assert ha.log_likelihood(model, "xy") == pytest.approx(score - 5, rel=1e-12)


def test_results_do_not_depend_on_threads(twins):
    spec, texts = twins[0], [twins[2].sequence[:length] for length in (60, 7, 33, 50)]
    with small_blocks(16):
        one, two = (ha.baum_welch(spec, texts, max_iter=1, threads=n).model.drawing.probabilities for n in (1, 2))
    assert_array_equal(one, two)


def test_a_large_hub_is_never_multiplied_out(tmp_path):
    spec = stay_or_jump(5600).build()
    text = ha.sample(spec, 40, seed=0).sequence
    ha.save(ha.baum_welch(spec, text, max_iter=1, pseudocount=0.1).model, tmp_path / "model.json")
    spec = ha.load(tmp_path / "model.json")
    parse, score = ha.viterbi(spec, text), ha.log_likelihood(spec, text)
    claims = {"path": parse.path, "log_likelihood": score, "posteriors": ha.posteriors(spec, text)}
    assert ha.validate(spec, text, **claims).ok
    assert not ha.validate(spec, text, path=parse.path[::-1].copy()).ok
    assert not ha.validate(spec, text, path=np.zeros_like(parse.path)).ok  # possible, but not the best
    assert not ha.validate(spec, text, log_likelihood=score + 0.01).ok
    assert "5,602 states" in spec._repr_html_() and "1 silent hub" in repr(spec)
    with pytest.raises(ha.UnsupportedModel, match=r"an edge for each pair.*30,000,000 ways"):
        ha.best_paths(spec, text, 2)


def test_the_compiled_size_is_shown_even_if_it_equals_the_drawn_one():
    builder = ha.ModelBuilder("x").silent("hub", start=1, to={"a": 1})
    spec = builder.state("a", "x", to={"hub": 1}, duration=ha.Minimum(2, 3)).spec()
    assert "compiled: 2 states" in spec._repr_html_()
