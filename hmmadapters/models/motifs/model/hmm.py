"""A motif within its background, on both strands, as a hidden Markov model."""

from typing import Any

from ....core.alphabets import DNA
from ....core.errors import InputError
from ....graph.builder import ModelBuilder
from . import chains
from .background import Background
from .log_odds import check_share
from .motif import Motif, as_background

RATE = 1e-3


def hmm(
    motif: Motif, *, rate: float = RATE, background: Any = None, both_strands: bool = True, as_spec: bool = False
) -> Any:
    """A pomegranate model or, with `as_spec`, a ModelSpec. `call_sites` computes its posteriors in little memory.

    Its states are "background", "plus.1" to "plus.w" and "minus.w" to "minus.1". They are labelled "background",
    "site +" and "site -". At order 0 the two strands are tied in training.

    Args:
        rate: the probability that a site starts at a base that is not already in one, on either strand.
        background: in place of the motif's own. Decoys cannot serve, so a motif that has them gets the uniform one.
    """
    check_rate(rate)
    names, site = [str(position + 1) for position in range(motif.width)], ModelBuilder(DNA).edge("begin", "1")
    for name, following, table in zip(names, [*names[1:], "end"], motif.tables, strict=True):
        site.state(name, table, to={following: 1})
    strands = {"plus": (site, "site +")}
    if both_strands:
        turned = dict(zip(reversed(names), chains.reverse_complement(motif.tables), strict=True))
        strands["minus"] = site.mirrored(turned if motif.order else None), "site -"
    model = ModelBuilder(DNA).state(
        "background", flanking_background(motif, background).probabilities, to={"between": 1}
    )
    model.silent("between", start=1, to={"background": 1 - rate})
    for name, (part, label) in strands.items():
        model.add(name, part, to={"between": 1}, label=label, tied=True)
        model.edge("between", name, rate / len(strands), tie="rate")
    return model.spec() if as_spec else model.build()


def flanking_background(motif: Motif, background: Any) -> Background:
    if background is None and isinstance(motif.background, Background):
        return motif.background
    return as_background(background)


def check_rate(rate: Any) -> None:
    check_share("the rate", rate)
    if rate in (0, 1):
        raise InputError(f"the rate must lie between 0 and 1, not at {rate}")
