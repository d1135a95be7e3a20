"""Score and decode sequences."""

from typing import Any

from ..algorithms import inference, routes
from ..core.results import Parse, Posteriors, StatePath
from .reading import read


def log_likelihood(
    model: Any, sequence: Any, *, labels: Any = None, transitions: Any = None, threads: int | None = None
) -> Any:
    """log P(sequence), summed over all paths: a float, or a list for many. An impossible sequence gives -inf."""
    spec, batch = read(model, sequence, labels, transitions)
    return batch.as_given(inference.log_likelihoods(spec, batch, threads).tolist())


def viterbi(
    model: Any, sequence: Any, *, labels: Any = None, transitions: Any = None, threads: int | None = None
) -> Any:
    """The most probable path, as a `Parse`. Ties go to the lowest state.

    Raises:
        ImpossibleSequence: naming the first position that no path can emit.
    """
    spec, batch = read(model, sequence, labels, transitions)
    paths, scores = routes.best_drawn_paths(spec, batch, threads)
    return batch.as_given(
        [Parse(path, spec, score) for path, score in zip(batch.split(paths), scores.tolist(), strict=True)]
    )


def posteriors(
    model: Any, sequence: Any, *, labels: Any = None, transitions: Any = None, threads: int | None = None
) -> Any:
    """P(state at each position | sequence), as `Posteriors`.

    Raises:
        ImpossibleSequence: naming the first position that no path can emit.
    """
    spec, batch = read(model, sequence, labels, transitions)
    table, scores = inference.drawn_posteriors(spec, batch, threads)
    return batch.as_given(
        [Posteriors(rows, score, spec) for rows, score in zip(batch.split(table), scores.tolist(), strict=True)]
    )


def posterior_decode(
    model: Any, sequence: Any, *, labels: Any = None, transitions: Any = None, threads: int | None = None
) -> Any:
    """Each position's most probable state, as a `StatePath`. Taken together, they may be an impossible path.

    Raises:
        ImpossibleSequence: naming the first position that no path can emit.
    """
    spec, batch = read(model, sequence, labels, transitions)
    paths = inference.likeliest_states(spec, batch, threads, as_drawn=True)
    return batch.as_given([StatePath(path, spec) for path in batch.split(paths)])
