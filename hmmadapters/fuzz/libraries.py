"""How to call each library that is a ready target.

Each function stands alone, with its own imports, since its source goes into a bug report. Those have `np` and `Any`.
"""

from typing import Any

import numpy as np


def for_hmmadapters(problem: Any, task: str) -> Any:
    """Our own engine, through the public verbs."""
    from functools import partial

    import hmmadapters as ha

    data = problem.observations if problem.log_emissions is None else problem.log_emissions
    sequences = [data] if problem.lengths is None else [x[:n] for x, n in zip(data, problem.lengths, strict=True)]
    emissions, transitions, options = problem.emissions, problem.transitions, dict[str, Any]()
    if problem.means is not None:
        emissions = ha.GaussianEmissions(problem.means, problem.variances, min_variance=1e-300)
    if transitions.ndim == 3:
        options["transitions"] = [transitions[: len(each) - 1] for each in sequences]
        transitions = np.full(transitions.shape[1:], 2.0)  # rows that sum to no particular total
    model = ha.ModelSpec(problem.start, transitions, emissions, problem.ends, check_sums=False)
    if task == "baum_welch":
        new = ha.baum_welch(model, sequences, max_iter=1).model
        return new.start, new.transitions, *new.emissions.parameters.values(), *([] if new.ends is None else [new.ends])
    if task == "viterbi":
        answers: Any = [each.path for each in ha.viterbi(model, sequences, **options)]
    elif task == "log_likelihood":
        answers = ha.log_likelihood(model, sequences, **options)
    elif task == "posteriors":
        answers = [each.probabilities for each in ha.posteriors(model, sequences, **options)]
    else:
        verb: Any = ha.best_paths if task == "k_best" else partial(ha.sample_paths, seed=problem.seed)
        answers = [[each.path for each in paths] for paths in verb(model, sequences, problem.n_paths, **options)]
    return answers[0] if problem.lengths is None else answers


def for_hmmlearn(problem: Any, task: str, variant: str) -> Any:
    """hmmlearn's CategoricalHMM, in its "log" or "scaling" implementation."""
    import logging

    from hmmlearn.hmm import CategoricalHMM

    n_states, n_symbols = problem.emissions.shape
    model = CategoricalHMM(n_states, n_features=n_symbols, implementation=variant, init_params="", n_iter=1)
    model.startprob_, model.transmat_, model.emissionprob_ = problem.start, problem.transitions, problem.emissions
    column = problem.observations[:, None]
    if task == "viterbi":
        return model.decode(column, algorithm="viterbi")[1]
    if task == "log_likelihood":
        return model.score(column)
    if task == "posteriors":
        return model.predict_proba(column)
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)  # it remarks on every short sequence
    model.fit(column)
    return model.startprob_, model.transmat_, model.emissionprob_


def for_pomegranate(problem: Any, task: str, precision: str, variant: str) -> Any:
    """Stock pomegranate's DenseHMM or SparseHMM."""
    import torch
    from pomegranate.distributions import Categorical
    from pomegranate.hmm import DenseHMM, SparseHMM

    default = torch.get_default_dtype()
    torch.set_default_dtype(getattr(torch, precision))
    try:
        states = [Categorical(row[None].astype(precision)) for row in problem.emissions]
        ends = np.ones(len(states)) if problem.ends is None else problem.ends  # ones give the textbook likelihood
        settings = {"starts": problem.start.astype(precision), "ends": ends.astype(precision), "max_iter": 1}
        pairs = np.nonzero(problem.transitions)
        if variant == "dense":
            model = DenseHMM(states, problem.transitions.astype(precision), **settings)
        else:
            edges = [(states[i], states[j], float(problem.transitions[i, j])) for i, j in zip(*pairs, strict=True)]
            model = SparseHMM(states, edges, **settings)
        batch = torch.tensor(problem.observations)[None, :, None]
        if task == "viterbi":
            return model.viterbi(batch)[0]
        if task == "log_likelihood":
            return model.log_probability(batch)[0]
        if task == "posteriors":
            return model.predict_proba(batch)[0]
        model.fit(batch)
        transitions = np.zeros_like(problem.transitions)
        transitions[... if variant == "dense" else pairs] = model.edges.exp().numpy()
        return model.starts.exp(), transitions, torch.cat([state.probs for state in states]), model.ends.exp()
    finally:
        torch.set_default_dtype(default)


def for_dynamax(problem: Any, task: str, precision: str) -> Any:
    """dynamax's functions for inference."""
    import jax
    from dynamax.hidden_markov_model import hmm_filter, hmm_posterior_mode, hmm_smoother

    table = problem.log_emissions if problem.emissions is None else np.log(problem.emissions.T[problem.observations])
    with jax.enable_x64(precision == "float64"):
        arrays = [each.astype(precision) for each in (problem.start, problem.transitions, table)]
        if task == "viterbi":
            return np.asarray(hmm_posterior_mode(*arrays))
        if task == "log_likelihood":
            return float(hmm_filter(*arrays).marginal_loglik)
        return np.asarray(hmm_smoother(*arrays).smoothed_probs)


def for_librosa(problem: Any, precision: str) -> Any:
    """librosa's Viterbi."""
    from librosa.sequence import viterbi

    if problem.emissions is None:
        likelihoods = np.exp(problem.log_emissions - problem.log_emissions.max(axis=1, keepdims=True)).T
    else:
        likelihoods = problem.emissions[:, problem.observations]
    start, transitions = problem.start.astype(precision), problem.transitions.astype(precision)
    return viterbi(likelihoods.astype(precision), transitions, p_init=start)


def for_torch_struct(problem: Any, task: str, precision: str) -> Any:
    """torch-struct's LinearChainCRF."""
    import torch
    from torch_struct import LinearChainCRF

    scores = problem.log_start, problem.log_transitions, problem.log_emissions
    start, steps, emitted = (torch.tensor(each, dtype=getattr(torch, precision), requires_grad=True) for each in scores)
    # Its potentials are [sequence, step, target, source], and the first one holds the first position too.
    potentials = steps.mT + emitted[:, 1:, :, None]
    first = potentials[:, :1] + (start + emitted[:, 0])[:, None, None]
    chain = LinearChainCRF(torch.cat([first, potentials[:, 1:]], 1), torch.tensor(problem.lengths))
    if task == "log_likelihood":
        return chain.partition
    if task == "gradients":
        return torch.autograd.grad(chain.partition.sum(), [start, steps, emitted])
    edges = chain.argmax if task == "viterbi" else chain.marginals
    states = torch.cat([edges[:, :1].sum(2), edges.sum(3)], 1)
    return states.argmax(2) if task == "viterbi" else states


def for_pytorch_crf(problem: Any, task: str, precision: str) -> Any:
    """pytorch-crf's CRF."""
    import torch
    from torchcrf import CRF

    crf = CRF(len(problem.log_start), batch_first=True).to(getattr(torch, precision))
    scores = {"start_transitions": problem.log_start, "transitions": problem.log_transitions}
    scores["end_transitions"] = problem.log_ends
    crf.load_state_dict({name: torch.tensor(each) for name, each in scores.items()})
    emitted = torch.tensor(problem.log_emissions, dtype=getattr(torch, precision), requires_grad=True)
    mask = torch.arange(emitted.shape[1]) < torch.tensor(problem.lengths)[:, None]
    if task == "viterbi":
        return crf.decode(emitted, mask)
    totals = crf._compute_normalizer(emitted.transpose(0, 1), mask.T)  # its loss is a path's score less this
    if task == "log_likelihood":
        return totals
    inputs = [crf.start_transitions, crf.transitions, emitted, crf.end_transitions]
    return torch.autograd.grad(totals.sum(), inputs, materialize_grads=True)


def for_tensorflow_probability(problem: Any, task: str, precision: str) -> Any:
    """TensorFlow Probability's HiddenMarkovModel, on its NumPy substrate."""
    from tensorflow_probability.substrates.numpy import distributions

    parts = problem.start, problem.transitions, problem.emissions
    rows = (distributions.Categorical(probs=each.astype(precision)) for each in parts)
    model = distributions.HiddenMarkovModel(*rows, num_steps=len(problem.observations))
    if task == "viterbi":
        return model.posterior_mode(problem.observations)
    if task == "log_likelihood":
        return model.log_prob(problem.observations)
    return model.posterior_marginals(problem.observations).probs_parameter()


def for_nltk(problem: Any, task: str) -> Any:
    """NLTK's HiddenMarkovModelTagger."""
    import math

    from nltk.probability import DictionaryConditionalProbDist, DictionaryProbDist
    from nltk.tag.hmm import HiddenMarkovModelTagger

    def distribution(row: Any) -> Any:
        return DictionaryProbDist(dict(enumerate(row.tolist())))

    def table(rows: Any) -> Any:
        return DictionaryConditionalProbDist(dict(enumerate(map(distribution, rows))))

    states, symbols = (list(range(size)) for size in problem.emissions.shape)
    parts = table(problem.transitions), table(problem.emissions), distribution(problem.start)
    tagger, words = HiddenMarkovModelTagger(symbols, states, *parts), problem.observations.tolist()
    if task == "viterbi":
        return tagger.best_path(words)
    return tagger.log_probability([(word, None) for word in words]) * math.log(2)


def for_biopython(problem: Any, task: str) -> Any:
    """Biopython's PairwiseAligner."""
    from string import ascii_uppercase

    from Bio.Align import PairwiseAligner, substitution_matrices

    letters = ascii_uppercase[: len(problem.substitution)]
    aligner = PairwiseAligner(
        mode=task.removesuffix("_alignment"),
        substitution_matrix=substitution_matrices.Array(letters, 2, problem.substitution.astype(float)),
        open_gap_score=-problem.gap_open,
        extend_gap_score=-problem.gap_extend,
    )
    x, y = ("".join(letters[code] for code in codes) for codes in (problem.x, problem.y))
    best = next(iter(aligner.align(x, y)), None)
    return [[], []] if best is None else best.indices


def for_parasail(problem: Any, task: str, variant: str) -> Any:
    """parasail's Needleman-Wunsch and Smith-Waterman, with their tracebacks."""
    from string import ascii_uppercase

    import parasail

    letters = ascii_uppercase[: len(problem.substitution)]
    matrix = parasail.matrix_create(letters, 0, 0)
    for cell, score in np.ndenumerate(problem.substitution):
        matrix[cell] = int(score)
    x, y = ("".join(letters[code] for code in codes) for codes in (problem.x, problem.y))
    align = getattr(parasail, f"{'sw' if task == 'local_alignment' else 'nw'}_{variant}")
    result = align(x, y, int(problem.gap_open), int(problem.gap_extend), matrix)
    if task == "local_alignment" and result.score == 0:
        return [[], []]
    rows = []
    for text, last in ((result.traceback.query, result.end_query), (result.traceback.ref, result.end_ref)):
        is_letter = np.array([each != "-" for each in text])
        rows.append(np.where(is_letter, last - is_letter.sum() + is_letter.cumsum(), -1))
    return rows
