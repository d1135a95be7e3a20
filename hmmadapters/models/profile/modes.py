"""How a hit enters and leaves a profile. Row k of `transitions` leaves node k, and row 0 the begin state.

Local (Eddy 2008): every stretch of nodes is equally likely, but for how often its first match state is used.
Glocal: a hit runs from the first node to the last, through deletes if need be, and matches at least once.
"""

from itertools import accumulate
from typing import Literal, get_args

import numpy as np

from ...core.alphabets import Alphabet
from ...core.arrays import Floats, log
from ...core.errors import InputError, InvalidModel
from ...engine.profile.nodes import DD, DM, MD, Nodes
from .background import frequencies, meanings

Mode = Literal["local", "glocal"]


def check_mode(mode: str) -> None:
    if mode not in get_args(Mode):
        raise InputError(f"mode must be 'local' or 'glocal', not {mode!r}")


def occupancy(transitions: Floats) -> Floats:
    """The chance that a path through all nodes uses each match state."""
    used, shares = 1.0, []
    for to_delete, from_delete in zip(transitions[:-1, MD].tolist(), transitions[:-1, DM].tolist(), strict=True):
        shares.append(used := used * (1 - to_delete) + (1 - used) * from_delete)
    return np.array(shares)


def local_entries(transitions: Floats) -> Floats:
    used = occupancy(transitions)
    return used / (used @ np.arange(len(used), 0, -1))


def silent_probability(transitions: Floats) -> float:
    """Of the path through all the delete states."""
    return float(transitions[0, MD] * transitions[1:-1, DD].prod())


def nodes_of(matches: Floats, transitions: Floats, alphabet: Alphabet, mode: str) -> Nodes:
    check_mode(mode)
    if (silent := silent_probability(transitions)) >= 1:
        raise InvalidModel("no path of this profile reaches a match state")
    odds, links = _log_odds(matches, alphabet), log(transitions[1:-1])
    if mode == "local":
        # A hit may also end in any delete state, and this counts those ends.
        later = list(accumulate(transitions[-2:1:-1, DD].tolist(), lambda ends, stay: 1 + stay * ends, initial=1.0))
        exits = np.append(np.log1p(transitions[1:-1, MD] * later[::-1]), 0.0)
        return Nodes(odds, links, log(local_entries(transitions)), exits, np.zeros(len(exits)), is_local=True)
    before = np.concatenate([[0.0], links[:-1, DD].cumsum()])[: len(links)]
    entries = np.append(log(1 - transitions[0, MD]), log(transitions[0, MD]) + before + links[:, DM])
    after = np.append(links[:0:-1, DD].cumsum()[::-1], 0.0)
    exits = np.append(links[:, MD] + after, 0.0)
    return Nodes(odds, links, entries - np.log1p(-silent), exits, exits, is_local=False)


def _log_odds(matches: Floats, alphabet: Alphabet) -> Floats:
    """As in HMMER, an ambiguity code scores the mean of its symbols' scores. So a masked stretch counts against."""
    weights, odds = meanings(alphabet), (matches / frequencies(alphabet)).T
    if odds.all():
        return weights @ np.log(odds)
    return np.where(weights @ (odds == 0) > 0, -np.inf, weights @ np.log(np.where(odds > 0, odds, 1.0)))
