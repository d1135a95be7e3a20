"""Lay a model's logs out as `sweep.py` reads them. In NumPy this would take as long as a small search."""

from typing import Any

from ...compiling import Kernel, specialised
from .sweep import DD, DELETED, DM, ENTRY, EXIT, II, IM, MD, MI, MM

LINKS = _MM, _MI, _MD, _IM, _II, _DM, _DD = range(7)  # the columns of `links`


@specialised
def lay_out() -> Kernel:
    """`striped` and `moves` start as log 0. Mirrored, the nodes run backwards and every transition is reversed."""

    def loop(odds: Any, links: Any, entries: Any, exits: Any, is_mirrored: bool, striped: Any, moves: Any) -> None:
        size, (n_vectors, _, lanes) = len(entries), moves[:-1].shape
        mi, md, im, dm = (_IM, _DM, _MI, _MD) if is_mirrored else (_MI, _MD, _IM, _DM)
        for lane in range(lanes):
            deleted = 0.0
            for q in range(n_vectors):
                place = lane * n_vectors + q
                node = n_vectors * lanes - 1 - place if is_mirrored else place
                into, out = (node, node - 1) if is_mirrored else (node - 1, node)
                move = moves[q, :, lane]
                if node < size:
                    for code in range(len(odds)):
                        striped[code, q * lanes + lane] = odds[code, node]
                    move[ENTRY], move[EXIT] = (
                        (exits[node], entries[node]) if is_mirrored else (entries[node], exits[node])
                    )
                if 0 <= into < size - 1:
                    move[MM], move[IM], move[DM] = links[into, _MM], links[into, im], links[into, dm]
                if 0 <= out < size - 1:
                    move[MI], move[II], move[MD], move[DD] = (
                        links[out, mi],
                        links[out, _II],
                        links[out, md],
                        links[out, _DD],
                    )
                move[DELETED], deleted = deleted, deleted + move[DD]
            if lane + 1 < lanes:
                moves[-1, 0, lane + 1] = deleted
        for step in range(3):
            for lane in range(1 << step, lanes):
                moves[-1, step + 1, lane] = moves[-1, step, lane] + moves[-1, step, lane - (1 << step)]

    return loop
