"""Claims about a model from the builder, in the states as drawn, against every tour of its graph."""

import math

import numpy as np
import pytest
from hypothesis import given, settings

import hmmadapters as ha
import hmmreference as reference
from hmmadapters.validation import choosing
from hmmadapters.validation.reading.tables import Cells
from hmmreference import drawn, unfolding
from tests.graph.drawings import drawn_problems

TEXT = "GCTATTAAGCGCGGCCTATCA"


def sites(duration=ha.NegativeBinomial(2, 4)):  # noqa: B008
    builder = ha.ModelBuilder("ACGT").silent("choice", to={"word": 0.5, "run": 0.3, "deviation": 0.2})
    builder.silent("deviation", to={"run": 1}).state("gap", [0.25] * 4, start=1, to={"gap": 0.6, "choice": 0.4})
    builder.state("word", {"TAT": 0.7, "TAA": 0.3}, to={"gap": 0.5, "choice": 0.5}, label="site")
    return builder.state("run", [0.02, 0.48, 0.48, 0.02], duration=duration, to={"gap": 1}, label="site").spec()


def results(model, sequence):
    parse = ha.viterbi(model, sequence)
    return {
        "path": parse,
        "log_probability": parse.log_probability,
        "log_likelihood": ha.log_likelihood(model, sequence),
        "posteriors": ha.posteriors(model, sequence),
        "posterior_path": ha.posterior_decode(model, sequence),
    }


@settings(max_examples=60)
@given(drawn_problems())
def test_a_path_passes_only_if_a_best_tour_has_it(problem):
    spec, graph, sequence = problem
    if not (tours := drawn.all_tours(graph, sequence)):
        assert ha.validate(spec, sequence, path=[0] * len(sequence)).findings[0].kind == "impossible"
        return
    scores = {tour.path: tour.probability for tour in sorted(tours)}
    best, posteriors = max(scores.values()), drawn.state_posteriors(graph, tours)
    assert ha.validate(spec, sequence, **results(spec, sequence), precision="float64").verdict == "pass"
    assert ha.validate(spec, sequence, log_probability=math.log(best), posteriors=posteriors, precision="float64")
    assert not ha.validate(spec, sequence, posteriors=posteriors * 0.99, precision="float64")
    for path in [*list(scores)[-4:], *((name,) * len(sequence) for name in graph.states)]:
        assert ha.validate(spec, sequence, path=list(path)).ok == math.isclose(scores.get(path, 0), best)


@pytest.mark.parametrize("limit", [0, choosing.REFERENCE_UP_TO])
def test_each_changed_position_is_a_fault_in_the_drawn_states(limit, monkeypatch):
    monkeypatch.setattr(choosing, "REFERENCE_UP_TO", limit)
    model = sites()
    right = results(model, TEXT)
    assert ha.validate(model, TEXT, **right).verdict == "pass"
    for position in range(len(TEXT)):
        wrong = {name: right[name].path.copy() for name in ("path", "posterior_path")}
        for path in wrong.values():
            path[position] = (path[position] + 1) % 3
        wrong["posteriors"] = right["posteriors"].probabilities.copy()
        wrong["posteriors"][position, 2] += 1e-4
        for finding in ha.validate(model, TEXT, **wrong, explain=position < 3).findings:
            assert finding.verdict == "fault" and finding.state in (*model.drawn_names, None)
            assert finding.claim == "path" or finding.position == position


def test_the_forms_of_a_claim():
    model = sites()
    parse, table = ha.viterbi(model, TEXT), ha.posteriors(model, TEXT).probabilities
    assert set(parse.states) == set(model.drawn_names)
    for path in (parse.states, "".join(name[0] for name in parse.states), parse.segments):
        assert ha.validate(model, TEXT, path=path)
    cells = Cells([list(model.drawn_names[::-1]), *(list(map(str, row[::-1])) for row in table)])
    compiled = ha.posteriors(model.replace(part_of=None), TEXT)
    for posteriors in (cells, dict(zip(model.drawn_names, table.T, strict=True)), compiled):
        assert ha.validate(model, TEXT, posteriors=posteriors)
    assert ha.validate(model, TEXT, path=parse.path + 1).findings[0].cause == "1-based states"
    assert ha.validate(model, TEXT, posteriors=table[:, ::-1]).findings[0].cause == "states in another order"


def test_decoding_the_compiled_model_is_another_convention():
    model = sites()
    compiled = model.replace(part_of=None)
    parse = ha.viterbi(compiled, TEXT)
    assert ha.validate(compiled, TEXT, path=parse.path, log_probability=parse.log_probability)
    likeliest = ha.posterior_decode(compiled, TEXT).path
    report = ha.validate(model, TEXT, path=parse.path, log_probability=parse.log_probability, posterior_path=likeliest)
    assert {(each.verdict, each.cause) for each in report.findings} == {("convention", "compiled states")}


def test_a_visit_far_beyond_the_mean_duration():
    text = "A" + "GC" * 40 + "A"
    assert ha.validate(sites(), text, **results(sites(), text)).verdict == "pass"


def test_a_table_in_the_drawn_states_is_refused():
    with pytest.raises(ha.UnsupportedModel, match="3 states as drawn"):
        ha.validate(sites(), TEXT, forward=np.zeros((len(TEXT), 3)))


def test_training():
    model = sites()
    fit = ha.baum_welch(model, TEXT, max_iter=1)
    assert ha.validate(model, TEXT, trained=fit).verdict == "pass"
    assert (
        ha.validate(model, TEXT, trained=ha.baum_welch(model.replace(part_of=None), TEXT, max_iter=1)).verdict
        == "fault"
    )


def test_a_long_duration_needs_no_matrix_of_all_transitions():
    model = sites(ha.Minimum(6000, 7000))
    right = results(model, TEXT)
    assert ha.validate(model, TEXT, **right).verdict == "pass"
    assert ha.validate(model, TEXT, path=["gap"] * len(TEXT)).verdict == "fault"
    assert "transitions" not in vars(model)
    with pytest.raises(ha.UnsupportedModel, match="up to 5,000 states"):
        ha.validate(model, TEXT, trained=model)


@given(drawn_problems())
def test_the_unfolded_graph_has_the_sum_and_the_best_of_all_tours(problem):
    _, graph, sequence = problem
    tours = [tour.probability for tour in drawn.all_tours(graph, sequence)]
    with np.errstate(divide="ignore"):
        words = {k: np.log([s.emits(sequence, t) for t in range(len(sequence))]) for k, s in graph.states.items()}
    total = reference.log_likelihood(*unfolding.unfold(graph, words)[:2])
    assert np.exp(total) == pytest.approx(sum(tours), rel=1e-11, abs=0)
    if tours:
        best = reference.viterbi(*unfolding.unfold(graph, words, best=True)[:2]).log_probability
        assert np.exp(best) == pytest.approx(max(tours), rel=1e-11, abs=0)


def test_a_fault_in_the_compiler_does_not_pass(monkeypatch):
    stages = ha.Minimum.stages
    monkeypatch.setattr(ha.Minimum, "stages", lambda self: stages(ha.Minimum(self.length, self.mean + 1)))
    builder = ha.ModelBuilder("xy").state("run", [0.9, 0.1], start=1, to={"rest": 1}, duration=ha.Minimum(2, 4))
    spec, text = builder.state("rest", [0.2, 0.8], to={"rest": 0.5, "run": 0.5}).spec(), "xxxyyxxy"
    for claim in ({"log_likelihood": ha.log_likelihood(spec, text)}, {"posteriors": ha.posteriors(spec, text)}):
        report = ha.validate(spec, text, **claim)
        assert report.verdict == "fault" and "disagrees with the graph" in str(report)
