"""Haplotype copying (Li and Stephens 2003): each state copies one haplotype of a panel, with a few mismatches."""

import base64
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.arrays import Floats, Integers, log
from ..core.errors import InvalidModel, InvalidSequence, UnsupportedModel
from ..core.probabilities import as_floats
from .base import Emissions, Parameters
from .density import Density

if TYPE_CHECKING:
    from ..engine import BitTable, Observations

_CELLS = 1 << 22  # of a panel that are read at a time


class CopyingEmissions(Emissions):
    """State k emits the allele of haplotype k at a site or, with probability `mismatch`, the other allele.

    A sequence has two columns, the allele and the site's row in the panel; `at_sites` makes one.

    Args:
        panel: alleles of 0 and 1, as (sites, haplotypes). It is read in pieces and kept as bits, so it may be a
            memory-mapped, HDF5 or Zarr array.
        mismatch: one probability, which training re-estimates unless it is `fixed`.
        n_haplotypes: give it if `panel` is already `np.packbits(panel, axis=1)`.
        fixed, feature_names: as for `Emissions`.
    """

    name, constraints, support = "copying", {"mismatch": "probability"}, "binary"
    covariates = ("site",)
    mismatch: Floats

    def __init__(
        self,
        panel: Any,
        mismatch: ArrayLike,
        *,
        n_haplotypes: int | None = None,
        fixed: Iterable[str] = (),
        feature_names: Sequence[str] | None = None,
    ) -> None:
        self.bits, count = _packed(panel if hasattr(panel, "shape") else np.asarray(panel), n_haplotypes)
        if len(rates := np.unique(as_floats(mismatch, "mismatch"))) != 1:
            raise InvalidModel("the mismatch is one probability, for all haplotypes")
        self._set_up({"mismatch": np.full((count, 1), rates[0])}, 1, None, feature_names, ["mismatch"], fixed)

    @property
    def n_sites(self) -> int:
        return len(self.bits)

    def at_sites(self, alleles: ArrayLike, sites: ArrayLike | None = None) -> Floats:
        """A sequence from alleles, with NaN for those that are missing. By default there is one for each site."""
        values = np.ma.filled(np.ma.asarray(alleles, np.float64), np.nan)
        rows = np.arange(self.n_sites) if sites is None else np.asarray(sites)
        if values.ndim != 1 or values.shape != rows.shape:
            raise InvalidSequence(f"the alleles have shape {values.shape}, but the sites need {rows.shape}")
        return np.column_stack([values, rows])

    def alleles(self, sites: Any, haplotypes: Any) -> NDArray[np.uint8]:
        """`panel[sites, haplotypes]`, for indices that broadcast. Along a path, these are the imputed alleles."""
        columns = np.asarray(haplotypes, np.int64)
        return (self.bits[sites, columns >> 3] >> (columns & 7)).astype(np.uint8) & 1

    def encode(self, sequence: str | bytes | list[str] | NDArray[Any]) -> NDArray[Any]:
        if np.ndim(sequence) != 2 or np.shape(sequence)[1] != 2:
            raise InvalidSequence(
                "a haplotype has two columns, allele and site; `emissions.at_sites(alleles)` makes them"
            )
        values = super().encode(sequence)
        is_site = (values >= 0) & (values < self.n_sites) & (values == np.floor(values))
        self.refuse(~is_site & [False, True], values, f"one of the panel's sites, 0 to {self.n_sites - 1}")
        return values

    @property
    def is_elementwise(self) -> bool:
        return False

    def density(self) -> Density:
        return _Copying(self)

    def sample(self, path: Integers, rng: np.random.Generator, covariates: Floats | None = None) -> NDArray[Any]:
        sites = np.arange(len(path)) if covariates is None else self._room_for_sample(len(path), covariates)[:, 1]
        values = self.encode(self.at_sites(np.zeros(len(path)), sites))
        values[:, 0] = self.alleles(sites.astype(np.int64), path) ^ (rng.random(len(path)) < self.mismatch[0, 0])
        return values

    def reestimated(self, statistics: "_Mismatches", pseudocount: Any) -> "CopyingEmissions":
        if "mismatch" in self.fixed or not (total := statistics.visits.sum()):
            return self
        return self.with_parameters({"mismatch": np.full_like(self.mismatch, min(statistics.wrong.sum() / total, 1.0))})

    def link_gradients(self, statistics: "_Mismatches") -> Parameters:
        return {"mismatch": statistics.wrong[:, None] - statistics.visits[:, None] * self.mismatch}

    def taken(self, states: Sequence[int]) -> "CopyingEmissions":
        step, sites = max(_CELLS // len(states), 1), np.arange(self.n_sites)[:, None]
        packed = [np.packbits(self.alleles(sites[at : at + step], states), 1) for at in range(0, self.n_sites, step)]
        options: dict[str, Any] = {"fixed": self.fixed, "feature_names": self.response_names}
        return CopyingEmissions(np.concatenate(packed), self.mismatch, n_haplotypes=len(states), **options)

    @classmethod
    def flat(cls, values: Floats, n_states: int) -> Emissions:
        raise UnsupportedModel("copying needs a panel, so make a model with ha.CopyingEmissions and train that")

    def settings(self) -> dict[str, Any]:
        packed = _REVERSED_BITS[self.bits[:, : -(-self.n_states // 8)]]
        panel = {"panel": base64.b64encode(packed.tobytes()).decode(), "n_haplotypes": self.n_states}
        return panel | ({"fixed": sorted(self.fixed)} if self.fixed else {})

    @classmethod
    def from_settings(cls, parameters: Parameters, ties: Sequence[int], /, **settings: Any) -> Emissions:
        try:
            packed = np.frombuffer(base64.b64decode(settings.pop("panel"), validate=True), np.uint8)
            packed = packed.reshape(-1, max(-(-settings["n_haplotypes"] // 8), 1))
        except ValueError:
            raise InvalidModel("the panel must be base64, of whole bytes for each site") from None
        return cls(packed, parameters["mismatch"], **settings)

    def describe(self) -> str:
        return f"copies of {self.n_states:,} haplotypes at {self.n_sites:,} sites"


_REVERSED_BITS = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")


def _packed(panel: Any, n_haplotypes: int | None) -> tuple[NDArray[np.uint8], int]:
    """A site's row has an even number of bytes, with the first haplotype in the lowest bit."""
    if len(panel.shape) != 2 or 0 in panel.shape:
        raise InvalidModel(f"the panel has shape {panel.shape}, not (sites, haplotypes)")
    count = panel.shape[1] if n_haplotypes is None else n_haplotypes
    n_bytes, step = -(-count // 8), max(_CELLS // panel.shape[1], 1)
    if n_haplotypes is not None and (panel.shape[1] != n_bytes or panel.dtype != np.uint8):
        raise InvalidModel(f"a packed panel of {count:,} haplotypes is uint8, with {n_bytes:,} columns")
    bits = np.zeros((panel.shape[0], n_bytes + n_bytes % 2), np.uint8)
    for first in range(0, len(bits), step):
        rows = panel[first : first + step]
        rows = np.ma.filled(rows.astype(np.float64), np.nan) if np.ma.is_masked(rows) else np.asarray(rows)
        if n_haplotypes is not None:
            bits[first : first + step, :n_bytes] = _REVERSED_BITS[rows]
            continue
        if (is_wrong := (rows != 0) & (rows != 1)).any():
            site, haplotype = np.argwhere(is_wrong)[0]
            raise InvalidModel(
                f"haplotype {haplotype} of the panel has {rows[site, haplotype]} at site {first + site}, not 0 or 1; "
                "split sites with more alleles, and impute or drop those with missing ones"
            )
        bits[first : first + step, :n_bytes] = np.packbits(rows != 0, 1, "little")
    bits.flags.writeable = False
    return bits, count


class _Mismatches(NamedTuple):
    """For each state, the weight of the alleles that were seen, and of those that differ from its haplotype's."""

    visits: Floats
    wrong: Floats

    def merged(self, other: "_Mismatches") -> "_Mismatches":
        return _Mismatches(self.visits + other.visits, self.wrong + other.wrong)


class _Copying(Density):
    def __init__(self, family: CopyingEmissions) -> None:
        self.bits, self.n_states, mismatch = family.bits, family.n_states, family.mismatch[0, 0]
        # For an allele of 0, of 1 and a missing one: its log probability where the panel has 0, and where it has 1.
        self.choices = log(np.array([[1 - mismatch, mismatch], [mismatch, 1 - mismatch], [1.0, 1.0]]))

    def _table(self, values: NDArray[Any]) -> "BitTable":
        from ..engine import BitTable

        alleles, sites = np.nan_to_num(values, nan=2).astype(np.int64).T
        return BitTable(self.bits[sites].view(np.uint16), self.choices[alleles], self.n_states)

    def logs(self, values: NDArray[Any]) -> Floats:
        return self._table(values).logs

    def observations(self, values: NDArray[Any], bounds: Integers) -> "Observations":
        from ..engine import BitObservations

        return BitObservations(lambda start, stop: self._table(values[start:stop]), bounds)

    def statistics(self, values: NDArray[Any], weights: Floats) -> _Mismatches:
        alleles, sites = np.nan_to_num(values, nan=2).astype(np.int64).T
        differing = self.bits[sites] ^ np.where(alleles == 1, 255, 0).astype(np.uint8)[:, None]
        differing[alleles == 2] = 0
        is_wrong = np.unpackbits(differing, 1, self.n_states, "little")
        return _Mismatches((alleles < 2).astype(np.float64) @ weights, np.einsum("tk,tk->k", is_wrong, weights))
