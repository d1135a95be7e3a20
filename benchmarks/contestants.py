"""The four algorithms as each library offers them, for `core_algorithms.py`.

A contestant takes a model, sequences and an algorithm. It returns the call to time, and a function that turns the
call's result into numbers to compare. Input is already in the form that the library likes best.
"""

import copy
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import torch
from dynamax.hidden_markov_model import inference as dynamax_inference
from pomegranate.hmm import SparseHMM

import hmmadapters as ha
from hmmadapters.adapters.pomegranate.conversion import to_stock

jax.config.update("jax_enable_x64", True)
LIKELIHOOD, VITERBI, POSTERIORS, TRAINING = ALGORITHMS = ("likelihood", "Viterbi", "posteriors", "Baum-Welch")
SMOOTHERS = dynamax_inference.hmm_smoother, dynamax_inference.hmm_two_filter_smoother  # neither is always faster


class Entry(NamedTuple):
    run: Callable[[], Any]
    answer: Callable[[Any], Any]  # the total log-likelihood, the paths, the posteriors, or the new transitions


def verbs(spec: ha.ModelSpec, sequences: list[Any], algorithm: str, threads: int = 1) -> Entry:
    verb, answer = {
        LIKELIHOOD: (ha.log_likelihood, np.sum),
        VITERBI: (ha.viterbi, lambda parses: parses.paths),
        POSTERIORS: (ha.posteriors, lambda tables: tables.probabilities),
        TRAINING: (partial(ha.baum_welch, max_iter=1), lambda fit: fit.model.transitions),
    }[algorithm]
    return Entry(partial(verb, spec, sequences, threads=threads), answer)


def hmmlearn(implementation: str, spec: ha.ModelSpec, sequences: list[Any], algorithm: str) -> Entry:
    model = ha.to_hmmlearn(spec).set_params(implementation=implementation, n_iter=1)
    lengths = list(map(len, sequences))
    data = np.concatenate(sequences).reshape(sum(lengths), -1), lengths
    calls = {
        LIKELIHOOD: lambda: model.score(*data),
        VITERBI: lambda: model.decode(*data)[1],
        POSTERIORS: lambda: model.predict_proba(*data),
        TRAINING: lambda: copy.copy(model).fit(*data).transmat_,  # it makes new arrays, so each call is the first step
    }
    return Entry(calls[algorithm], np.asarray)


def pomegranate(is_ours: bool, is_sparse: bool, spec: ha.ModelSpec, sequences: list[Any], algorithm: str) -> Entry:
    """Stock pomegranate or our drop-in classes, on sequences of one length."""

    def new_model() -> Any:
        stock = to_stock(spec, like=SparseHMM() if is_sparse else None)
        stock.max_iter = 1
        return ha.accelerate(stock) if is_ours else stock

    model, trained = new_model(), new_model()
    X = torch.from_numpy(np.stack(sequences).reshape(len(sequences), len(sequences[0]), -1))

    def step() -> Any:
        """Each call takes one more. Stock pomegranate refuses a state that saw one value, once its counting is done."""
        with suppress(*([] if is_ours else [ValueError])):
            trained.fit(X)
        return trained

    ending = -len(sequences) * float(model.ends[0])  # pomegranate always has ends
    return {
        LIKELIHOOD: Entry(lambda: model.log_probability(X), lambda scores: float(scores.sum()) + ending),
        VITERBI: Entry(lambda: model.viterbi(X), lambda paths: paths.numpy().ravel()),
        POSTERIORS: Entry(lambda: model.predict_proba(X), lambda table: table.numpy().reshape(-1, spec.n_states)),
        TRAINING: Entry(step, _transitions_without_ends),
    }[algorithm]


def _transitions_without_ends(model: Any) -> Any:
    if hasattr(model, "_edge_log_probs"):
        transitions = np.zeros((model.n_distributions,) * 2)
        transitions[model._edge_idx_starts, model._edge_idx_ends] = model._edge_log_probs.detach().exp()
    else:
        transitions = model.edges.detach().exp().numpy()
    return transitions / np.maximum(transitions.sum(1, keepdims=True), 1e-300)


def dynamax(smoother: Any, is_constant: bool, spec: ha.ModelSpec, sequences: list[Any], algorithm: str) -> Entry:
    """Its inference functions, compiled beforehand, on sequences of one length.

    Emissions and the M step are plain JAX, which is quicker than its model classes. The model is an argument or,
    if it `is_constant`, is compiled in. Either may be several times faster than the other.
    """
    family: Any = spec.emissions
    is_gaussian = isinstance(family, ha.GaussianEmissions)

    def one(start: Any, transitions: Any, parameters: Any, values: Any) -> Any:
        logs = jax.scipy.stats.norm.logpdf(values, *parameters) if is_gaussian else parameters[values]
        if algorithm == LIKELIHOOD:
            return dynamax_inference.hmm_filter(start, transitions, logs).marginal_loglik
        if algorithm == VITERBI:
            return dynamax_inference.hmm_posterior_mode(start, transitions, logs)
        smoothed = smoother(start, transitions, logs)
        if algorithm == POSTERIORS:
            return smoothed.smoothed_probs
        statistics = values ** jnp.arange(3) if is_gaussian else jax.nn.one_hot(values, len(parameters))
        return smoothed.trans_probs, smoothed.initial_probs, smoothed.smoothed_probs.T @ statistics

    def every(*arguments: Any) -> Any:
        if len(sequences) == 1:
            results = jax.tree.map(lambda each: each[None], one(*arguments[:3], arguments[3][0]))
        else:
            results = jax.vmap(one, (None, None, None, 0))(*arguments)
        if algorithm == TRAINING:
            return [each.sum(0) / each.sum(0).sum(-1, keepdims=True) for each in results]
        return results

    parameters = (family.means.T[0], np.sqrt(family.covariances.T[0])) if is_gaussian else family.log_table[:-1]
    arguments = jax.tree.map(jnp.asarray, (spec.start, spec.transitions, parameters, np.stack(sequences)))
    function, arguments = (partial(every, *arguments[:3]), arguments[3:]) if is_constant else (every, arguments)
    compiled = jax.jit(function).lower(*arguments).compile()
    answer = {LIKELIHOOD: np.sum, TRAINING: lambda results: np.asarray(results[0])}.get(algorithm, np.concatenate)
    return Entry(lambda: jax.block_until_ready(compiled(*arguments)), answer)
