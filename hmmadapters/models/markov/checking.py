"""Turn a chain's parameters, as users give them, into checked tables."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ...core.alphabets import Alphabet
from ...core.arrays import Floats
from ...core.errors import InvalidModel
from ...core.probabilities import as_floats, check_totals, check_weights, normalised
from ...emissions.symbols import check_table_size
from .tables import Tables, averaged, without_end


def spelled(codes: Iterable[int], alphabet: Alphabet | None) -> str:
    word = [int(code) for code in codes]
    return repr(word if alphabet is None else alphabet.decode(np.array(word, np.int64)))


def checked_tables(
    transitions: ArrayLike, start: ArrayLike | None, ends: ArrayLike | None, alphabet: Alphabet | None
) -> Tables:
    if isinstance(transitions, np.ndarray) and transitions.ndim:
        check_table_size(1, len(transitions), transitions.ndim - 1, alphabet)
    moves = as_floats(transitions, "transitions")
    if len(set(moves.shape)) != 1 or not moves.size:
        raise InvalidModel(f"transitions have shape {moves.shape}, but need order + 1 axes, all of one length")
    if alphabet is not None and len(alphabet) != len(moves):
        raise InvalidModel(f"transitions have {len(moves)} symbols, but {alphabet!r} has {len(alphabet)}")
    stops = np.zeros(moves.shape[:-1]) if ends is None else as_floats(ends, "ends")
    if stops.shape != moves.shape[:-1]:
        raise InvalidModel(f"ends have shape {stops.shape}, but these transitions need {moves.shape[:-1]}")
    check_weights(moves, lambda *at: f"the transition that makes {spelled(at, alphabet)}")
    check_weights(stops[..., None], lambda *at: f"the end probability of {spelled(at[:-1], alphabet)}")
    steps, included = np.concatenate([moves, stops[..., None]], -1), "" if ends is None else ", its end included,"
    totals = steps.sum(-1, keepdims=True)
    check_totals(totals, lambda *at: f"the transitions out of {spelled(at[:-1], alphabet)}{included}")
    openings = averaged(steps)[: max(moves.ndim - 1, 1)]
    openings[0] = without_end(openings[0])
    if start is not None:
        _open_with(as_floats(start, "start"), openings, alphabet)
    return Tables(steps, openings)


def _open_with(joint: Floats, openings: list[Floats], alphabet: Alphabet | None) -> None:
    n_symbols = len(openings[0]) - 1
    if set(joint.shape) != {n_symbols} or joint.ndim > len(openings):
        axes = "one axis" if len(openings) == 1 else f"1 to {len(openings)} axes"
        raise InvalidModel(f"start has shape {joint.shape}, but needs {axes} of {n_symbols}")
    check_weights(joint, lambda *at: f"the start probability of {spelled(at, alphabet)}")
    check_totals(joint.sum(keepdims=True), lambda *_: "the start probabilities")
    for length in reversed(range(joint.ndim)):
        table, joint = np.concatenate([joint, np.zeros_like(joint[..., :1])], -1), joint.sum(-1)
        openings[length] = normalised(table, table.sum(-1, keepdims=True), openings[length])
