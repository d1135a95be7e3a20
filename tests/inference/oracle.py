"""Compare a model's answers with the reference's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hmmadapters as ha
import hmmreference as reference

SMALLEST_TOTAL = 1e-250  # a row with fewer expected counts is at the mercy of underflow, in the reference too


def spec_of(problem, **options):
    chain = problem.chain
    return ha.ModelSpec(chain.start, chain.transitions, problem.emissions, chain.ends, **options)


def close_to(log_probability):
    return pytest.approx(log_probability, rel=1e-9, abs=1e-12)


def impossible_at(chain, log_emissions):
    try:
        reference.viterbi(chain, log_emissions)
    except reference.ImpossibleSequence as error:
        return error.position
    return None


def assert_verbs_agree(model, sequence, chain, log_emissions):
    assert ha.log_likelihood(model, sequence) == close_to(reference.log_likelihood(chain, log_emissions))
    if (position := impossible_at(chain, log_emissions)) is not None:
        for verb in (ha.viterbi, ha.posteriors, ha.posterior_decode, ha.baum_welch):
            with pytest.raises(ha.ImpossibleSequence, match=rf"position {position}\b") as caught:
                verb(model, sequence)
            assert caught.value.position == position
        return
    parse, best = ha.viterbi(model, sequence), reference.viterbi(chain, log_emissions)
    assert parse.log_probability == close_to(best.log_probability)
    assert reference.path_log_probability(chain, log_emissions, parse.path) == close_to(best.log_probability)
    expected = reference.posteriors(chain, log_emissions)
    assert_allclose(ha.posteriors(model, sequence), expected, rtol=0, atol=1e-8)
    chosen = ha.posterior_decode(model, sequence).path
    assert_allclose(expected[np.arange(len(chosen)), chosen], expected.max(1), rtol=0, atol=1e-8)


def assert_step_agrees(trained, chain, emissions, sequences, pseudocount=0.0):
    counts = [reference.expected_counts(chain, reference.symbol_log_emissions(emissions, each)) for each in sequences]
    exits = sum(each.transitions.sum(1) + (0 if chain.ends is None else each.ends) for each in counts)
    emitted = sum(
        reference.symbol_counts(emissions, sequence, each.posteriors).sum(-1)
        for sequence, each in zip(sequences, counts, strict=True)
    )
    step = reference.baum_welch_step(chain, emissions, sequences, pseudocount)
    assert_parameters_agree(trained, step, exits > SMALLEST_TOTAL, emitted > SMALLEST_TOTAL)


def assert_parameters_agree(model, expected, rows=..., emission_rows=...):
    spec, chain = ha.to_spec(model), expected.chain
    assert (spec.ends is None) == (chain.ends is None)
    assert_allclose(spec.start, chain.start, rtol=0, atol=1e-8)
    assert_allclose(spec.transitions[rows], chain.transitions[rows], rtol=0, atol=1e-8)
    assert_allclose(spec.emissions.probabilities[emission_rows], expected.emissions[emission_rows], rtol=0, atol=1e-8)
    if chain.ends is not None:
        assert_allclose(spec.ends[rows], chain.ends[rows], rtol=0, atol=1e-8)
