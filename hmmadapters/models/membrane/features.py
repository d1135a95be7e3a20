"""What surrounds each residue, as numbers. Model files depend on these, so a change needs a new file version."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...core.alphabets import PROTEIN
from ...core.arrays import Floats, Integers, bounds_of
from ...engine.windows.band_kernel import N_VALUES, sum_bands

Singles = NDArray[np.float32]

# In the alphabet's order: Kyte and Doolittle (1982), and the free energy of insertion of Hessa et al. (2005).
_HYDROPATHY = "1.8 2.5 -3.5 -3.5 2.8 -.4 -3.2 4.5 -3.9 3.8 1.9 -3.5 -1.6 -3.5 -4.5 -.8 -.7 4.2 -.9 -1.3"
_INSERTION = ".11 -.13 3.49 2.68 -.32 .74 2.06 -.6 2.71 -.55 -.1 2.05 2.23 2.36 2.58 .84 .52 -.31 .3 .68"
_GROUPS = ("KR", "DE", "FWY", "P", "GAS")
_BANDS = ((1, 1), (2, 1), (3, 1), (4, 1), (5, 3), (8, 3), (11, 5), (16, 10), (26, 30))  # distance and width, each side
_DECAYS = np.array([1, 8, 20, 50], np.float32)  # residues from the N-terminus


def _by_code() -> tuple[Singles, Floats]:
    """Each code's shares of the amino acids, and its properties. The last property marks that there is a residue."""
    members = np.vstack([np.eye(len(PROTEIN)), np.ones(len(PROTEIN)), PROTEIN.ambiguities])
    shares = members / members.sum(1, keepdims=True)
    scales = [list(map(float, scale.split())) for scale in (_HYDROPATHY, _INSERTION)]
    table = np.array([*scales, *([letter in group for letter in PROTEIN.symbols] for group in _GROUPS)]).T
    standard = shares @ ((table - table.mean(0)) / table.std(0))
    return shares.astype(np.float32), np.column_stack([standard, np.ones(len(shares))])


_SHARES, _PROPERTIES = _by_code()
_NEARNESS = np.exp(-np.minimum(np.arange(20 * _DECAYS.max() + 1, dtype=np.float32)[:, None] / _DECAYS, 20))
OFFSETS = np.array([side for near, width in _BANDS for side in [(1 - near - width, 1 - near), (near, near + width)]])
_IS_PRESENCE = np.arange(N_VALUES) == N_VALUES - 1
_SCALES = np.diff(OFFSETS) ** np.where(_IS_PRESENCE, -1, -0.5)
_SHIFTS = np.tile(1.0 * _IS_PRESENCE, (len(OFFSETS), 1))  # so presence is zero within a protein, and is centred
_FIRST_BAND = len(PROTEIN) + len(_DECAYS)
N_FEATURES = _FIRST_BAND + _SCALES.size


def offsets_in(proteins: Sequence[Integers]) -> Integers:
    bounds = bounds_of(lengths := list(map(len, proteins)))
    return np.arange(bounds[-1]) - bounds[:-1].repeat(lengths)


def features(proteins: Sequence[Integers]) -> Singles:
    """A row for each residue: its amino acid, its nearness to the N-terminus, and the properties of bands around it."""
    codes, lengths = np.concatenate(proteins, dtype=np.uint8, casting="unsafe"), list(map(len, proteins))
    rows, totals = np.empty((len(codes), N_FEATURES), np.float32), np.empty((max(lengths) + 1, N_VALUES))
    rows[:, : len(PROTEIN)] = _SHARES.take(codes, 0)  # this also checks the codes for the kernel
    rows[:, len(PROTEIN) : _FIRST_BAND] = _NEARNESS.take(offsets_in(proteins), 0, mode="clip")
    sum_bands()(codes, bounds_of(lengths), _PROPERTIES, OFFSETS, _SCALES, _SHIFTS, totals, rows, _FIRST_BAND)
    return rows
