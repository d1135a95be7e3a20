"""Score and decode sequences."""

from functools import partial
from itertools import repeat
from typing import Any

from ..inference import inference, routes
from ..inference.cluster.shards import spread
from ..spec.results import Parse, Posteriors, StatePath
from .reading import read


def log_likelihood(
    model: Any,
    sequence: Any,
    *,
    labels: Any = None,
    transitions: Any = None,
    threads: int | None = None,
    executor: Any = None,
    device: Any = None,
) -> Any:
    """log P(sequence), summed over all paths: a float, or a list for many. An impossible sequence gives -inf."""
    spec, batch = read(model, sequence, labels, transitions, device, executor)
    return batch.as_given(spread(inference.log_likelihoods, spec, batch, threads, executor).tolist())


def viterbi(
    model: Any,
    sequence: Any,
    *,
    labels: Any = None,
    transitions: Any = None,
    threads: int | None = None,
    executor: Any = None,
    device: Any = None,
) -> Any:
    """The most probable path, as a `Parse`. Ties go to the lowest state.

    Raises:
        ImpossibleSequence: naming the first position that no path can emit.
    """
    spec, batch = read(model, sequence, labels, transitions, device, executor)
    paths, scores = spread(routes.best_drawn_paths, spec, batch, threads, executor)
    return batch.as_given(list(map(Parse, batch.split(paths), repeat(spec), scores.tolist())))


def posteriors(
    model: Any,
    sequence: Any,
    *,
    labels: Any = None,
    transitions: Any = None,
    threads: int | None = None,
    executor: Any = None,
    device: Any = None,
) -> Any:
    """P(state at each position | sequence), as `Posteriors`.

    Raises:
        ImpossibleSequence: naming the first position that no path can emit.
    """
    spec, batch = read(model, sequence, labels, transitions, device, executor)
    table, scores = spread(inference.drawn_posteriors, spec, batch, threads, executor)
    return batch.as_given(list(map(Posteriors, batch.split(table), scores.tolist(), repeat(spec))))


def posterior_decode(
    model: Any,
    sequence: Any,
    *,
    labels: Any = None,
    transitions: Any = None,
    threads: int | None = None,
    executor: Any = None,
    device: Any = None,
) -> Any:
    """Each position's most probable state, as a `StatePath`. Taken together, they may be an impossible path.

    Raises:
        ImpossibleSequence: naming the first position that no path can emit.
    """
    spec, batch = read(model, sequence, labels, transitions, device, executor)
    paths = spread(partial(inference.likeliest_states, as_drawn=True), spec, batch, threads, executor)
    return batch.as_given([StatePath(path, spec) for path in batch.split(paths)])
