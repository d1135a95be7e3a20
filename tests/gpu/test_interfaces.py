"""Each way of reaching the kernels does reach them, and gives what the CPU engine gives."""

from unittest import mock

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from typer.testing import CliRunner

import hmmadapters as ha
from hmmadapters.cli import app
from hmmadapters.engine import gpu
from tests.adapters.hosts import both_classes, example
from tests.adapters.test_autograd import ragged, random_logs
from tests.gpu.harness import chunks_of

CHAIN = [0.6, 0.4], [[0.7, 0.2], [0.0, 0.8]]
LETTERS = ha.ModelSpec(*CHAIN, [[0.4, 0.1, 0.1, 0.4], [0.0, 0.5, 0.4, 0.1]], [0.1, 0.2], alphabet=ha.DNA)
CONTEXTS = LETTERS.replace(emissions=np.random.default_rng(0).dirichlet(np.ones(4), (2, 4)))
NUMBERS = ha.ModelSpec(*CHAIN, ha.GaussianEmissions([[0.0], [2.0]], [[1.0], [2.0]]), [0.1, 0.2])


def assert_same(compute, uses_kernels=True):
    with chunks_of(None) as launch:
        found = compute()
    assert launch.called == uses_kernels
    with mock.patch.object(gpu, "MAX_STATES", 0):  # which is also how a large model runs
        assert_close(found, compute(), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    ("spec", "sequences", "options"),
    [
        (LETTERS, ["ANCG", "TC"], {}),
        (CONTEXTS, ["ACNG", "TC"], {}),
        (LETTERS, ["ATCG", "TC"], {"labels": [None, [1, 1]]}),
        (NUMBERS, [np.array([0.1, np.nan, 40.0, 1.0]), np.array([2.0, 0.5])], {}),
    ],
)
def test_verbs(device, spec, sequences, options):
    def call(verb, **more):
        return verb(spec, sequences, device=device, **options, **more)

    def trained():
        model = call(ha.baum_welch, max_iter=1, weights=[1, 3]).model
        return [each.copy() for each in (model.start, model.transitions, model.ends)], ha.log_likelihood(
            model, sequences
        )

    assert_same(lambda: call(ha.log_likelihood))
    assert_same(lambda: [(each.path, each.log_probability) for each in call(ha.viterbi)])
    assert_same(lambda: [np.array(each) for each in call(ha.posteriors)])
    assert_same(lambda: [each.path for each in call(ha.posterior_decode)])
    assert_same(trained)


def test_verbs_follow_the_model_or_the_data(device):
    assert_same(lambda: ha.log_likelihood(ha.accelerate(LETTERS).to(device), "ACG"))
    assert_same(lambda: ha.log_likelihood(LETTERS, [torch.tensor([0, 1], device=device)]))
    assert_same(lambda: ha.log_likelihood(LETTERS, "ACG"), uses_kernels=False)


def test_what_the_kernels_do_not_cover(device):
    large = ha.ModelSpec(np.full(65, 1 / 65), np.eye(65), np.full((65, 2), 0.5))
    assert ha.log_likelihood(large, [0, 1], device=device) == pytest.approx(np.log(0.25))
    varying = np.array([[[0.5, 0.4], [0.1, 0.7]]] * 2)
    assert_same(lambda: ha.log_likelihood(LETTERS, "ACG", transitions=varying, device=device), uses_kernels=False)


@pytest.mark.parametrize("call", [ha.viterbi, ha.posteriors, ha.posterior_decode, ha.baum_welch])
def test_an_impossible_sequence_is_named(device, call):
    spec = LETTERS.replace(start=[0, 1])
    assert ha.log_likelihood(spec, "CA", device=device) == -np.inf
    with pytest.raises(ha.ImpossibleSequence, match=r"sequence 1 .* position 1"):
        call(spec, ["C", "CAC"], device=device)


@both_classes
@pytest.mark.parametrize("family", ["categorical", "diagonal normal", "exponential"])
def test_methods(device, kind, family):
    def new_model():
        return example(kind, family, max_iter=1)[0].double().to(device)

    X = example(kind, family)[1][:2, :3].to(device)
    for method in ("log_probability", "viterbi", "predict_proba", "predict"):
        assert_same(lambda method=method: getattr(new_model(), method)(X))

    def summarized():
        model = new_model()
        scores = model.summarize(X, sample_weight=[1.0, 2.0])
        model.from_summaries()
        return scores, dict(model.named_parameters())

    assert_same(summarized)
    assert_same(lambda: dict(new_model().fit(X).named_parameters()))
    assert new_model().forward(X).device == device


@both_classes
def test_data_on_the_device_stays_there(device, kind):
    model, X = example(kind)
    model, X = model.double().to(device), X[:2, :3].to(device)
    probs, edges = model.distributions[0].probs.requires_grad_(), model.edges.requires_grad_()
    assert_same(lambda: torch.autograd.grad(model.log_probability(X).sum(), [probs, edges]))
    with torch.no_grad(), mock.patch.object(torch.Tensor, "numpy", side_effect=AssertionError):
        model._reset_cache()
        logs = torch.zeros(1, 2, 2, device=device)
        with mock.patch("hmmadapters.engine.gpu.launching.launch"):  # the interpreter itself uses NumPy
            assert model.log_probability(X).device == model.log_probability(emissions=logs).device == device


def test_too_little_memory_is_explained(device):
    with chunks_of(None) as launch, pytest.raises(ha.InputError, match="do not fit"):
        launch.side_effect = torch.cuda.OutOfMemoryError
        ha.posteriors(LETTERS, "ACG", device=device)


def test_bad_data_on_the_device_is_explained(device):
    model = example(ha.DenseHMM)[0].to(device)
    for symbol in (-1, 3):
        with pytest.raises(ha.InvalidSequence, match="out of range"):
            model.viterbi(torch.tensor([[[0], [symbol]]], device=device))
    with pytest.raises(ha.InvalidSequence, match="is nan"):
        model.log_probability(emissions=torch.full((1, 2, 2), torch.nan, device=device))


@pytest.mark.parametrize("left_to_right", [False, True])
def test_gradients(device, left_to_right):
    logs = [each.detach().to(device).requires_grad_() for each in random_logs(left_to_right)]
    upstream = torch.tensor([1e200, -1.0, 0.0], dtype=torch.float64, device=device)
    assert_same(lambda: torch.autograd.grad(ragged(*logs), logs, upstream))
    assert torch.autograd.gradcheck(ragged, logs, fast_mode=True, atol=1e-7, rtol=1e-5, nondet_tol=1e-12)


def test_commands(device, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ha.save(LETTERS, "model.json")
    (tmp_path / "in.fa").write_text(">one\nATCGC\n")

    def run(line):
        result = CliRunner().invoke(app, [*line.split(), "--device", str(device)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def trained():
        run("train model.json in.fa --iterations 1 -o out.json")
        return ha.to_spec(ha.load("out.json")).transitions.copy()

    assert_same(lambda: list(run("decode model.json in.fa").encode()))
    assert_same(trained)
