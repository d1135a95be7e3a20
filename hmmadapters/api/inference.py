"""Score and decode sequences."""

from collections.abc import Sequence
from typing import Any

from ..spec.batch_results import LogLikelihoods, Parses, PosteriorTables, StatePaths
from ..spec.results import Parse, Posteriors, StatePath
from .reading import chosen_backend, read
from .signatures import verb


@verb(float)
def log_likelihood(
    model: Any,
    sequence: Any,
    *,
    by: Any = None,
    lengths: Any = None,
    labels: Any = None,
    transitions: Any = None,
    threads: int | None = None,
    executor: Any = None,
    device: Any = None,
) -> float | Sequence[float]:
    """log P(sequence), summed over all paths: a float, or a list for many. An impossible sequence gives -inf."""
    spec, batch = read(model, sequence, labels, transitions, by, lengths)
    backend = chosen_backend(threads, executor, device, model, sequence)
    scores = backend.log_likelihoods(spec, batch)
    return batch.as_given(scores.tolist()) if batch.names is None else LogLikelihoods(scores, batch.names)


@verb(Parse)
def viterbi(
    model: Any,
    sequence: Any,
    *,
    by: Any = None,
    lengths: Any = None,
    labels: Any = None,
    transitions: Any = None,
    threads: int | None = None,
    executor: Any = None,
    device: Any = None,
) -> Parse | Sequence[Parse]:
    """The most probable path, as a `Parse`. Ties go to the lowest state.

    Raises:
        ImpossibleSequence: naming the first position that no path can emit.
    """
    spec, batch = read(model, sequence, labels, transitions, by, lengths)
    backend = chosen_backend(threads, executor, device, model, sequence)
    paths, scores = backend.viterbi(spec, batch)
    return batch.as_given(Parses(spec, batch, spec.named.path(paths), scores))


@verb(Posteriors)
def posteriors(
    model: Any,
    sequence: Any,
    *,
    by: Any = None,
    lengths: Any = None,
    labels: Any = None,
    transitions: Any = None,
    threads: int | None = None,
    executor: Any = None,
    device: Any = None,
) -> Posteriors | Sequence[Posteriors]:
    """P(state at each position | sequence), as `Posteriors`.

    Raises:
        ImpossibleSequence: naming the first position that no path can emit.
    """
    spec, batch = read(model, sequence, labels, transitions, by, lengths)
    backend = chosen_backend(threads, executor, device, model, sequence)
    table, scores = backend.posteriors(spec, batch, named=True)
    return batch.as_given(PosteriorTables(spec, batch, table, scores))


@verb(StatePath)
def posterior_decode(
    model: Any,
    sequence: Any,
    *,
    by: Any = None,
    lengths: Any = None,
    labels: Any = None,
    transitions: Any = None,
    threads: int | None = None,
    executor: Any = None,
    device: Any = None,
) -> StatePath | Sequence[StatePath]:
    """Each position's most probable state, as a `StatePath`. Taken together, they may be an impossible path.

    Raises:
        ImpossibleSequence: naming the first position that no path can emit.
    """
    spec, batch = read(model, sequence, labels, transitions, by, lengths)
    backend = chosen_backend(threads, executor, device, model, sequence)
    paths = backend.likeliest_states(spec, batch, named=True)
    return batch.as_given(StatePaths(spec, batch, paths))
