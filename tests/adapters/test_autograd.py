"""The torch log-likelihood, against the reference's counts and against finite differences."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from torch.autograd import gradcheck, gradgradcheck

import hmmadapters as ha
import hmmreference as reference
from tests.strategies import model_u, problems

LENGTHS = [4, 1, 3]


def random_logs(left_to_right=False):
    rng = np.random.default_rng(0)
    start, transitions, emissions, ends = (rng.normal(size=shape) for shape in (3, (3, 3), (3, 4, 3), 3))
    if left_to_right:
        start[1:] = transitions[np.tril_indices(3, -1)] = transitions[0, 2] = emissions[0, 1, 1] = -np.inf
    return [torch.tensor(each, requires_grad=True) for each in (start, transitions, emissions, ends)]


def ragged(start, transitions, emissions, ends):
    return ha.torch_log_likelihood(start, transitions, emissions, LENGTHS, log_ends=ends)


def assert_slopes_are_counts(chain, matrices, weights):
    logs = (chain.log_start, chain.log_transitions, chain.log_ends, *matrices)
    start, transitions, ends, *emissions = (torch.tensor(each, requires_grad=True) for each in logs)
    scores = ha.torch_log_likelihood(start, transitions, emissions, log_ends=ends)
    scores.backward(torch.tensor(weights))
    totals = [np.zeros(each.shape) for each in (start, transitions, ends)]
    for matrix, weight, score, emitted in zip(matrices, weights, scores.tolist(), emissions, strict=True):
        assert_allclose(score, reference.log_likelihood(chain, matrix), rtol=1e-11, atol=1e-11)
        if score == -np.inf:
            assert not emitted.grad.any()
            continue
        counts = reference.expected_counts(chain, matrix)
        assert_allclose(emitted.grad, weight * counts.posteriors, atol=1e-9)
        for total, part in zip(totals, (counts.posteriors[0], counts.transitions, counts.posteriors[-1]), strict=True):
            total += weight * part
    for parameter, total in zip((start, transitions, ends), totals, strict=True):
        assert_allclose(parameter.grad, total, atol=1e-9)


@given(problems(), st.lists(st.tuples(st.integers(1, 30), st.sampled_from([1.0, -2.5, 0.0])), min_size=1, max_size=4))
def test_slopes_are_expected_counts(problem, pieces):
    lengths, weights = zip(*pieces, strict=True)
    assert_slopes_are_counts(problem.chain, [problem.log_emissions[:length] for length in lengths], weights)


def test_a_state_that_falls_far_behind_and_then_wins():
    assert_slopes_are_counts(model_u(400).chain, [model_u(400).log_emissions], [-1.0])


@pytest.mark.parametrize("check", [gradcheck, gradgradcheck])
@pytest.mark.parametrize("left_to_right", [False, True])
def test_finite_differences(check, left_to_right):
    assert check(ragged, random_logs(left_to_right), atol=1e-7, rtol=1e-5)


def test_slopes_are_the_same_with_a_graph_even_if_a_tensor_is_used_twice():
    start, transitions, emissions, _ = random_logs()
    plain, with_graph = (
        torch.autograd.grad(ragged(start, transitions, emissions, start).sum(), [start, emissions], create_graph=keep)
        for keep in (False, True)
    )
    torch.testing.assert_close(plain, with_graph)


def test_torch_func():
    logs = random_logs()

    def total(transitions, emissions=logs[2]):
        return ragged(logs[0], transitions, emissions, logs[3]).sum()

    expected = torch.autograd.grad(total(*logs[1:3]), logs[1:3])
    torch.testing.assert_close(torch.func.grad(total, (0, 1))(*logs[1:3]), expected)
    torch.testing.assert_close(torch.func.jacrev(ragged, 1)(*logs).sum(0), expected[0])
    hessian = torch.autograd.functional.hessian(total, logs[1])
    torch.testing.assert_close(torch.func.jacrev(torch.func.grad(total))(logs[1]), hessian)


def test_logs_too_large_or_small_to_exponentiate():
    start, transitions, emissions, ends = random_logs()
    shifted = ragged(start + 2000, transitions - 3000, emissions + 1000, ends - 900)
    expected = ragged(start, transitions, emissions, ends) + 4100 - 2000 * torch.tensor(LENGTHS)
    torch.testing.assert_close(shifted, expected, rtol=0, atol=1e-10)


def test_padding_is_ignored_and_forms_agree():
    start, transitions, emissions, _ = (each.detach().float() for each in random_logs())
    emissions[1, 1:] = torch.nan
    scores = ha.torch_log_likelihood(start, transitions, emissions.requires_grad_(), torch.tensor(LENGTHS))
    alone = [ha.torch_log_likelihood(start, transitions, each[:n]) for each, n in zip(emissions, LENGTHS, strict=True)]
    assert scores.dtype == torch.float32 and torch.equal(scores, torch.stack(alone))
    scores.sum().backward()
    assert emissions.grad.sum((1, 2)).tolist() == pytest.approx(LENGTHS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"log_start": [0.0, 0.0]}, "log_start must be a floating-point tensor, not list"),
        ({"log_transitions": torch.zeros(2, 3)}, r"log_transitions has shape \(2, 3\)"),
        ({"log_ends": torch.tensor([0, torch.nan])}, "log_ends holds nan"),
        ({"log_ends": torch.zeros(2, device="meta")}, "log_ends is on meta"),
        ({"log_emissions": torch.full((1, 3, 2), torch.inf)}, "position 0 of sequence 0 is inf"),
        ({"log_emissions": torch.zeros(1, 0, 2)}, "is empty"),
        ({"log_emissions": [torch.zeros(3, 2), torch.zeros(3, 1)]}, "of sequence 1 have shape"),
        ({"log_emissions": torch.zeros(3)}, "with 2 or 3 axes"),
        ({"log_emissions": torch.zeros(3, 2), "lengths": [3]}, "lengths go only with"),
        *(({"lengths": each}, "from 1 to 3") for each in ([0], [4], [1, 1], [1.5])),
    ],
)
def test_bad_arguments(change, message):
    good = {"log_start": torch.zeros(2), "log_transitions": torch.zeros(2, 2), "log_emissions": torch.zeros(1, 3, 2)}
    with pytest.raises(ha.InputError, match=message):
        ha.torch_log_likelihood(**good | change)


def test_the_example_learns():
    before, after = runpy.run_path(Path(__file__).parents[2] / "examples" / "train_network.py")["main"]()
    assert before < 0.7 and after > 0.9
