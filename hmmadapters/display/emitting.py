"""What states emit, as a grid of numbers or in a few words."""

from itertools import compress, product
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..emissions.base import Emissions, GivenLogEmissions
from ..emissions.gaussians import GaussianEmissions, GaussianMixtureEmissions
from ..emissions.symbols import SymbolEmissions
from .observations import symbols_of
from .text import counted, printable, probability_text

MAX_CONTEXT_COLUMNS = 64


class Grid(NamedTuple):
    title: str
    columns: list[str]
    values: Floats  # (states, columns)
    are_probabilities: bool


def family_text(family: Emissions, order: int | None = None) -> str:
    """`order` is that of the drawn states, which compiling their words may have raised."""
    if isinstance(family, SymbolEmissions):
        listed = f"{counted(family.n_symbols, 'symbol')} ({printable(' '.join(symbols_of(family)[:40]))})"
        order = family.order if order is None else order
        return (getattr(family.alphabet, "name", None) or listed) + f", order {order}" * (order > 0)
    if isinstance(family, GivenLogEmissions):
        return "none; each sequence is a matrix of log emissions"
    kind = "another library's distributions" if family.numeric is None else family.numeric.name.capitalize()
    covariances = ", with full covariances" * getattr(family.numeric, "is_full", False)
    return f"{kind}, {counted(getattr(family, 'n_features', 1), 'feature')}{covariances}"


def grids_of(family: Emissions) -> list[Grid]:
    """A grid for each kind of parameter; none for a family that is not built in."""
    if isinstance(family, SymbolEmissions):
        return [symbol_grid(symbols_of(family), family.probabilities)]
    if (numeric := family.numeric) is None:
        return []
    parameters = {name: values for name, values in numeric.parameters.items() if name != "covariances"}
    if isinstance(numeric, GaussianEmissions | GaussianMixtureEmissions):
        variances = numeric.covariances.diagonal(0, -2, -1) if numeric.is_full else numeric.covariances
        parameters["standard deviations"] = np.sqrt(variances)
    axes = ("component", "feature") if isinstance(numeric, GaussianMixtureEmissions) else ("feature",)
    return [
        Grid(name, _headings(axes, values), values.reshape(len(values), -1), name in ("weights", "probabilities"))
        for name, values in parameters.items()
    ]


def brief_emissions(family: Emissions) -> list[list[str]]:
    """For each state, the lines that fit inside its node; none if there is too much to say."""
    grids = grids_of(family)
    if isinstance(family, SymbolEmissions):
        return brief_symbols(grids[0], family.order)
    if not grids or any(len(grid.columns) > 2 for grid in grids):
        return [[] for _ in range(family.n_states)]
    if len(grids) == 1:
        word = "P(1)" if grids[0].are_probabilities else "rate"
        return [[f"{word} {', '.join(f'{value:.3g}' for value in row)}"] for row in grids[0].values]
    pairs = np.stack([grid.values for grid in grids[-2:]], -1)
    return [[f"{mean:.4g} ± {deviation:.3g}" for mean, deviation in state] for state in pairs]


def brief_symbols(grid: Grid, order: int) -> list[list[str]]:
    return [[f"order {order}"] if order else _likeliest(grid.columns, row) for row in grid.values]


def _likeliest(symbols: list[str], row: Floats) -> list[str]:
    if len(row) > 1 and np.ptp(row) < 1e-12:
        return [f"each {probability_text(row[0], 2)}"]
    shown = np.flatnonzero(row)
    if is_cut := len(shown) > 6:
        shown = np.argsort(-row, kind="stable")[:3]
    cells = [f"{printable(symbols[each], 7)}: {probability_text(row[each], 2)}" for each in shown] + ["…"] * is_cut
    width = 3 if len(cells) > 4 else 2
    return ["  ".join(cells[first : first + width]) for first in range(0, len(cells), width)]


def _headings(axes: tuple[str, ...], values: Floats) -> list[str]:
    if values.shape[2:] == (1,):
        values = values[..., 0]
    cells = np.ndindex(values.shape[1:])
    return [", ".join(f"{axis} {index}" for axis, index in zip(axes, cell, strict=False)) for cell in cells]


def symbol_grid(symbols: list[str], tables: Floats, are_words: bool = False) -> Grid:
    """After the states, the tables have an axis for each symbol of a word, or of a context and its symbol."""
    space, values = " " * (max(map(len, symbols)) > 1), tables.reshape(len(tables), -1)
    words = product(symbols, repeat=tables.ndim - 1)
    if tables.ndim == 2:
        return Grid("P(symbol)", symbols, tables, True)
    if are_words:
        used = np.asarray(values.any(0))
        return Grid("P(word)", list(map(space.join, compress(words, used))), values[:, used], True)
    if values.shape[1] > MAX_CONTEXT_COLUMNS:
        return Grid("P(symbol), averaged over contexts", symbols, tables.mean(tuple(range(1, tables.ndim - 1))), True)
    return Grid("P(symbol | context)", [f"{word[-1]}|{space.join(word[:-1])}" for word in words], values, True)
