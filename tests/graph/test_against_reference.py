"""The compiled model against every tour of the graph as drawn."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hmmadapters as ha
from hmmreference import drawn
from tests.graph.drawings import drawings, drawn_problems


@settings(max_examples=200)
@given(drawn_problems())
def test_decoding(problem):
    spec, graph, sequence = problem
    if not (tours := drawn.all_tours(graph, sequence)):
        assert ha.log_likelihood(spec, sequence) == -math.inf
        return
    total, best = sum(tour.probability for tour in tours), max(tour.probability for tour in tours)
    assert ha.log_likelihood(spec, sequence) == pytest.approx(math.log(total), abs=1e-11)
    assert_allclose(ha.posteriors(spec, sequence), drawn.state_posteriors(graph, tours), rtol=1e-10, atol=1e-14)
    parse = ha.viterbi(spec, sequence)
    assert parse.log_probability == pytest.approx(math.log(best), abs=1e-11)
    assert max(tour.probability for tour in tours if list(tour.path) == parse.states) == pytest.approx(best, rel=1e-10)


@given(drawn_problems())
def test_a_step_of_training(problem):
    spec, graph, sequence = problem
    if spec.drawing is None or not (tours := drawn.all_tours(graph, sequence)):
        return
    trained, counts = ha.baum_welch(spec, sequence, max_iter=1).model, drawn.edge_counts(tours)
    for source, target, probability, _ in trained.drawing.edges:
        total = sum(count for edge, count in counts.items() if edge[0] == source)
        expected = counts[source, target] / total if total else graph.edges[source, target]
        assert probability == pytest.approx(expected, rel=1e-9, abs=1e-13)
    for index, table in trained.drawing.tables.read(trained.emissions).items():
        name = trained.drawing.states[index].name
        if table.ndim == graph.states[name].length:
            words = drawn.word_counts(graph, name, sequence, tours)
            assert_allclose(table, words / words.sum() if words.any() else graph.states[name].table, 1e-9, 1e-13)


@settings(max_examples=40)
@given(drawings(), st.sampled_from([0.0, 0.5]))
def test_training_never_lowers_its_objective(drawing, pseudocount):
    spec = drawing[0].spec()
    sequences = [ha.sample(spec, 7 if spec.ends is None else None, seed=seed).sequence for seed in range(4)]
    fit = ha.baum_welch(spec, sequences, max_iter=5, tol=0, pseudocount=pseudocount)
    assert np.diff(fit.objectives).min() > -1e-10


@settings(max_examples=50)
@given(drawn_problems(), st.integers(0, 2))
def test_files_and_pickles_keep_results(tmp_path_factory, problem, steps):
    spec, _, sequence = problem
    if ha.log_likelihood(spec, sequence) == -math.inf:
        return
    spec, path = ha.baum_welch(spec, sequence, max_iter=steps).model, tmp_path_factory.mktemp("drawn") / "model.json"
    ha.save(spec, path)

    def results(model):
        scores = ha.baum_welch(model, sequence, max_iter=2, tol=0).log_likelihoods
        return [ha.viterbi(model, sequence).log_probability, *scores, *np.ravel(ha.posteriors(model, sequence))]

    for copy in (ha.load(path, as_spec=True), pickle.loads(pickle.dumps(spec))):
        assert (copy.drawing is None) == (spec.drawing is None) and copy.drawn_names == spec.drawn_names
        assert_allclose(results(copy), results(spec), rtol=1e-9, atol=1e-11)


@settings(max_examples=40)
@given(drawings(alphabet=ha.DNA, has_end=True, max_order=0), st.integers(0, 9))
def test_a_mirror_scores_the_reverse_complement_alike(drawing, seed):
    forward, reverse = drawing[0].spec(), drawing[0].mirrored().spec()
    text = ha.sample(forward, seed=seed).sequence
    other_strand = text[::-1].translate(str.maketrans("ACGT", "TGCA"))
    assert ha.log_likelihood(reverse, other_strand) == pytest.approx(ha.log_likelihood(forward, text), abs=1e-9)
    assert ha.viterbi(reverse, other_strand).log_probability == pytest.approx(ha.viterbi(forward, text).log_probability)


def test_a_visit_far_beyond_a_negative_binomials_mean_is_scored_exactly():
    builder = ha.ModelBuilder("xy").state("run", "x", start=1, to={"stop": 1}, duration=ha.NegativeBinomial(3, 5))
    spec = builder.state("stop", "y", to={"end": 1}).spec()
    expected = math.log(math.comb(1499, 2)) + 3 * math.log(0.6) + 1497 * math.log(0.4)
    assert ha.viterbi(spec, "x" * 1500 + "y").log_probability == pytest.approx(expected, rel=1e-12)
    assert ha.log_likelihood(spec, "x" * 1500 + "y") == pytest.approx(expected, rel=1e-12)
