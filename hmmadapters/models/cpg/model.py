"""The built-in models. Their states are labelled "island" or "genome".

Each comes as a ModelSpec, and as a pomegranate model. Only the second loads torch.
"""

import math
from collections.abc import Callable
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any

from ...api.conversion import accelerate
from ...core.alphabets import DNA, RNA
from ...core.errors import InvalidModel, located
from ...formats.model_file import read_model
from ...graph.builder import ModelBuilder
from ...spec.model import ModelSpec

GENOME, ISLAND = "genome", "island"
DEFAULT_FILE = Path(__file__).with_name("human.json")

_START, _SIGNS = {GENOME: 0.99, ISLAND: 0.01}, {GENOME: "-", ISLAND: "+"}
GENOME_LENGTH, ISLAND_LENGTH = 100_000, 1_000
GENOME_GC, ISLAND_GC = 0.4, 0.6

# P(next base | base), from Durbin, Eddy, Krogh and Mitchison, Biological Sequence Analysis (1998), section 3.1.
_GENOME_STEPS = (
    (0.300, 0.205, 0.285, 0.210),
    (0.322, 0.298, 0.078, 0.302),
    (0.248, 0.246, 0.298, 0.208),
    (0.177, 0.239, 0.292, 0.292),
)
_ISLAND_STEPS = (
    (0.180, 0.274, 0.426, 0.120),
    (0.171, 0.368, 0.274, 0.188),
    (0.161, 0.339, 0.375, 0.125),
    (0.079, 0.355, 0.384, 0.182),
)


def two_state(
    *,
    genome_length: float = GENOME_LENGTH,
    island_length: float = ISLAND_LENGTH,
    genome_gc: float = GENOME_GC,
    island_gc: float = ISLAND_GC,
) -> Any:
    """The textbook model: "genome" and "island" differ in GC content alone. Lengths are means, in bases."""
    return accelerate(two_state_spec(genome_length, island_length, genome_gc, island_gc))


def eight_state(*, genome_length: float = GENOME_LENGTH, island_length: float = ISLAND_LENGTH) -> Any:
    """Durbin et al.'s dinucleotide model: "A-" to "T-" are labelled "genome", and "A+" to "T+" "island"."""
    return accelerate(eight_state_spec(genome_length, island_length))


def default() -> Any:
    """The model that `find_islands` uses unless given another. It was trained on 22 Mb of human chromosome X."""
    return accelerate(default_spec())


def two_state_spec(
    genome_length: float = GENOME_LENGTH,
    island_length: float = ISLAND_LENGTH,
    genome_gc: float = GENOME_GC,
    island_gc: float = ISLAND_GC,
) -> ModelSpec:
    builder, switches = ModelBuilder(DNA), _switches(genome_length, island_length)
    for name, gc in ((GENOME, genome_gc), (ISLAND, island_gc)):
        builder.state(name, _composition(f"{name}_gc", gc), start=_START[name], to=switches[name])
    return builder.spec()


def eight_state_spec(genome_length: float = GENOME_LENGTH, island_length: float = ISLAND_LENGTH) -> ModelSpec:
    builder, switches = ModelBuilder(DNA), _switches(genome_length, island_length)
    for label, other, steps in ((GENOME, ISLAND, _GENOME_STEPS), (ISLAND, GENOME, _ISLAND_STEPS)):
        for base, row in zip(DNA.symbols, steps, strict=True):
            name = base + _SIGNS[label]
            builder.state(name, base, start=_START[label] / 4, label=label)
            for following, step in zip(DNA.symbols, row, strict=True):
                # The published rows are rounded, so they do not quite sum to 1.
                builder.edge(name, following + _SIGNS[label], switches[label][label] * step / sum(row))
                builder.edge(name, following + _SIGNS[other], switches[label][other] / 4)
    return builder.spec()


@cache
def default_spec() -> ModelSpec:
    return read_model(DEFAULT_FILE)


BUILT_IN: dict[str, Callable[[], ModelSpec]] = {
    "default": default_spec,
    "two-state": two_state_spec,
    "eight-state": eight_state_spec,
}


def named(name: str) -> ModelSpec:
    """A built-in model, or else the one in the file of that name."""
    if name in BUILT_IN:
        return BUILT_IN[name]()
    if name != "-" and not Path(name).exists():
        raise InvalidModel(f"the model {name!r} is neither a file nor one of {', '.join(BUILT_IN)}")
    spec = read_model(name)
    with located(name):
        check_model(spec)
    return spec


def check_model(spec: ModelSpec) -> None:
    if spec.alphabet not in (DNA, RNA):
        raise InvalidModel(f"finding islands needs a model with the built-in alphabet DNA, not {spec.alphabet!r}")
    if ISLAND not in spec.labels:
        raise InvalidModel(f"no state is named or labelled {ISLAND!r}; the labels are {sorted(set(spec.labels))}")


def _switches(genome_length: float, island_length: float) -> dict[str, dict[str, float]]:
    for name, length in (("genome_length", genome_length), ("island_length", island_length)):
        if not isinstance(length, Real) or not 1 <= float(length) < math.inf:
            raise InvalidModel(f"{name} is a mean number of bases, so it must be at least 1, not {length!r}")
    enter, leave = 1 / genome_length, 1 / island_length
    return {GENOME: {GENOME: 1 - enter, ISLAND: enter}, ISLAND: {GENOME: leave, ISLAND: 1 - leave}}


def _composition(name: str, gc: float) -> list[float]:
    if not isinstance(gc, Real) or not 0 <= float(gc) <= 1:
        raise InvalidModel(f"{name} must be a fraction from 0 to 1, not {gc!r}")
    return [(1 - gc) / 2, gc / 2, gc / 2, (1 - gc) / 2]
