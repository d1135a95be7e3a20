"""The verbs. Each takes any model that an adapter knows, and one sequence or many.

A sequence is text, bytes, a Biopython Seq or record, a flat list of numbers, or a 1-D or (positions,
features) array or tensor. A 3-D array, or a list of sequences of any lengths, gives one result each.
`threads` defaults to the cores that the process may use, and does not change the results.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .adapters import to_spec, with_parameters
from .algorithms import inference, sampling, training
from .core.alphabets import Alphabet
from .core.errors import InputError, check_count
from .core.paths import encode_paths
from .core.results import Fit, Parse, Posteriors, Sample, StatePath
from .core.sequences import Batch, encode
from .core.spec import ModelSpec
from .formats.files import FilePath
from .formats.model_file import read_model, write_model


def _read(model: Any, sequences: Any) -> tuple[ModelSpec, Batch]:
    spec = to_spec(model)
    return spec, encode(sequences, spec.emissions)


def log_likelihood(model: Any, sequence: Any, *, threads: int | None = None) -> Any:
    """log P(sequence), summed over all paths: a float, or a list for many. An impossible sequence gives -inf."""
    spec, batch = _read(model, sequence)
    return batch.as_given(inference.log_likelihoods(spec, batch, threads).tolist())


def viterbi(model: Any, sequence: Any, *, threads: int | None = None) -> Any:
    """The most probable path, as a `Parse`. Ties go to the lowest state.

    Raises:
        ImpossibleSequence: naming the first position that no path can emit.
    """
    spec, batch = _read(model, sequence)
    paths, scores = inference.best_paths(spec, batch, threads)
    return batch.as_given(
        [Parse(path, spec, score) for path, score in zip(batch.split(paths), scores.tolist(), strict=True)]
    )


def posteriors(model: Any, sequence: Any, *, threads: int | None = None) -> Any:
    """P(state at each position | sequence), as `Posteriors`.

    Raises:
        ImpossibleSequence: naming the first position that no path can emit.
    """
    spec, batch = _read(model, sequence)
    table, scores = inference.posteriors(spec, batch, threads)
    return batch.as_given(
        [Posteriors(rows, score, spec) for rows, score in zip(batch.split(table), scores.tolist(), strict=True)]
    )


def posterior_decode(model: Any, sequence: Any, *, threads: int | None = None) -> Any:
    """Each position's most probable state, as a `StatePath`. Taken together, they may be an impossible path.

    Raises:
        ImpossibleSequence: naming the first position that no path can emit.
    """
    spec, batch = _read(model, sequence)
    return batch.as_given(
        [StatePath(path, spec) for path in batch.split(inference.likeliest_states(spec, batch, threads))]
    )


def baum_welch(
    model: Any,
    sequences: Any,
    *,
    max_iter: int = 100,
    tol: float = 1e-4,
    pseudocount: float = 0.0,
    threads: int | None = None,
) -> Fit:
    """Train a copy of the model on unlabelled sequences.

    Training stops when an iteration changes the total log-likelihood by less than `tol`. The pseudocount
    is added to each start, transition, end and symbol count whose probability is not zero. Zeros stay
    zeros, a state that is never visited keeps its parameters, and ends are learned only if there are any.
    """
    fit = training.baum_welch(*_read(model, sequences), max_iter, tol, pseudocount, threads)
    return replace(fit, model=with_parameters(model, fit.model))


def estimate(model: Any, sequences: Any, paths: Any, *, pseudocount: float = 0.0) -> Any:
    """A copy of the model with its parameters counted from sequences whose paths are known.

    A path is state indices, state names, or a result of `viterbi` or `sample`. The model lends its
    structure: the rules of `baum_welch` apply, and a path that it rules out is refused.
    """
    spec, batch = _read(model, sequences)
    return with_parameters(model, training.estimate(spec, batch, encode_paths(paths, spec, batch), pseudocount))


def sample(model: Any, length: int | None = None, *, seed: int | np.random.Generator | None = None) -> Sample:
    """Draw a sequence and its path.

    A model with an end state runs until it ends or, given a `length`, is conditioned on ending there.
    """
    if length is not None:
        check_count("length", length)
    spec, rng = to_spec(model), np.random.default_rng(seed)
    path = sampling.sample_path(spec, rng, length)
    values = sampling.sample_values(spec, path, rng)
    return Sample(path, spec, values if spec.alphabet is None else spec.alphabet.decode(values))


def accelerate(
    model: Any, *, alphabet: Alphabet | Iterable[str] | None = None, state_names: Sequence[str] | None = None
) -> Any:
    """A copy of any model as `hmmadapters.DenseHMM` or `SparseHMM`, optionally with letters and names.

    A pomegranate model keeps its class, dtype, settings and conventions.
    """
    from .adapters.pomegranate import conversion

    if isinstance(model, conversion.stock.DenseHMM | conversion.stock.SparseHMM):
        result = conversion.accelerated(model)
    else:
        result = conversion.from_spec(to_spec(model))
    if alphabet is not None:
        result.alphabet = Alphabet.of(alphabet)
    if state_names is not None:
        result.state_names = tuple(state_names)
    is_named = alphabet is not None or state_names is not None
    if is_named and all(each._initialized for each in result.distributions or ()):
        to_spec(result)  # a misfit is reported here, not at first use
    return result


def to_pomegranate(model: Any) -> Any:
    """Any model as a stock pomegranate one, in float64. No end state becomes ends of all ones.

    Raises:
        UnsupportedModel: for emissions that pomegranate cannot express.
    """
    from .adapters.pomegranate import conversion

    return conversion.to_stock(to_spec(model), like=model)


def to_hmmlearn(model: Any) -> Any:
    """Any model as one of hmmlearn's.

    Raises:
        UnsupportedModel: for an end state, or emissions that hmmlearn cannot express.
    """
    try:
        from .adapters import hmmlearn
    except ModuleNotFoundError as error:
        raise InputError("this needs hmmlearn: pip install hmmlearn") from error
    return hmmlearn.from_spec(to_spec(model))


def save(model: Any, path: FilePath) -> None:
    """Write a model as JSON. An existing file is replaced only once the new one is whole."""
    write_model(to_spec(model), path)


def load(path: FilePath, *, as_spec: bool = False) -> Any:
    """Read a model file as a pomegranate model or, without loading torch, as a ModelSpec. No code is run."""
    spec = read_model(path)
    return spec if as_spec else accelerate(spec)
