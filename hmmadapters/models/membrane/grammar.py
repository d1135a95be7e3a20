"""The states of a membrane protein, after TMHMM (Krogh et al. 2001) and Phobius (Käll et al. 2004).

    signal peptide -> outside <-> helices, one for each direction <-> inside

A protein may begin on either side, and ends on one.
"""

from itertools import pairwise

from ...core.alphabets import PROTEIN
from ...graph.builder import ModelBuilder
from ...graph.durations import Empirical
from ...spec.model import ModelSpec

INSIDE, OUTSIDE, HELIX, SIGNAL = LABELS = ("inside", "outside", "helix", "signal")
LETTERS = dict(zip(LABELS, "ioHS", strict=True))
MAX_SIGNAL = 70  # residues
DOMAINS = tuple(f"{side} {part}" for side in (INSIDE, OUTSIDE) for part in ("first", "long"))
_CAP, _LONGEST_CORE, _TURN = 5, 20, 3
_FLAT = [1 / len(PROTEIN)] * len(PROTEIN)


def untrained() -> ModelSpec:
    builder = ModelBuilder(PROTEIN)
    _signal_peptide(builder)
    for side, other in ((INSIDE, OUTSIDE), (OUTSIDE, INSIDE)):
        _loops(builder, side)
        _helix(builder, side, other)
    return builder.spec()


def _signal_peptide(builder: ModelBuilder) -> None:
    """A charged n-region, a hydrophobic h-region, and a c-region that ends in the cleavage motif."""
    builder.state("n", _FLAT, label=SIGNAL, start=0.2, to={"n": 0.8, "h1": 0.2})
    builder.state("h1", _FLAT, label=SIGNAL, to={"h2": 1})
    for place in range(2, 7):
        builder.state(f"h{place}", like="h1", label=SIGNAL, to={f"h{place + 1}": 0.6, f"h{place}": 0.4})
    builder.state("h7", like="h1", label=SIGNAL, to={"c": 0.5, "cut-5": 0.5})
    builder.state("c", _FLAT, label=SIGNAL, to={"c": 0.6, "cut-5": 0.4})
    for name, following in pairwise([*(f"cut-{place}" for place in range(5, 0, -1)), "cut+1"]):
        builder.state(name, _FLAT, label=SIGNAL, to={following: 1})
    builder.state("cut+1", _FLAT, label=OUTSIDE, to={"outside first": 1})


def _loops(builder: ModelBuilder, side: str) -> None:
    """Before the first helix, which a soluble protein never reaches; then turns, short loops and whole domains."""
    first, short, long, helix = (f"{side} {part}" for part in ("first", "short", "long", "entry 1"))
    builder.state(first, _FLAT, label=side, start=0.3, to={first: 0.99, short: 0.005, "end": 0.005})
    builder.state(long, like=first, label=side, to={long: 0.99, short: 0.008, "end": 0.002})
    builder.state(short, _FLAT, label=side, start=0.1, to={short: 0.88, helix: 0.1, "end": 0.02})
    for place in range(1, _TURN + 1):
        onward = {f"{side} turn {place + 1}": 0.9} if place < _TURN else {short: 0.7, long: 0.2}
        builder.state(f"{side} turn {place}", _FLAT, label=side, to={**onward, helix: 0.09, "end": 0.01})


def _helix(builder: ModelBuilder, side: str, other: str) -> None:
    """From one side to the other: a cap, a core whose lengths both directions share, and a cap."""
    core, places = f"{side} core", range(1, _CAP + 1)
    entry, leaving = [f"{side} entry {at}" for at in places], [f"{other} exit {at}" for at in places]
    for name, following in [*pairwise([*entry, core]), *pairwise([*leaving, f"{other} turn 1"])]:
        builder.state(name, _FLAT, label=HELIX, to={following: 1})
    if side == INSIDE:
        lengths = Empirical(dict.fromkeys(range(1, _LONGEST_CORE + 1), 1 / _LONGEST_CORE))
        builder.state(core, _FLAT, label=HELIX, duration=lengths, to={leaving[0]: 1})
    else:
        builder.state(core, like=f"{INSIDE} core", label=HELIX, duration=f"{INSIDE} core", to={leaving[0]: 1})
