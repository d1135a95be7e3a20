"""What surrounds each residue, as numbers. Model files depend on these, so a change needs a new file version."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...core.alphabets import PROTEIN
from ...core.arrays import Integers

Singles = NDArray[np.float32]

# In the alphabet's order: Kyte and Doolittle (1982), and the free energy of insertion of Hessa et al. (2005).
_HYDROPATHY = "1.8 2.5 -3.5 -3.5 2.8 -.4 -3.2 4.5 -3.9 3.8 1.9 -3.5 -1.6 -3.5 -4.5 -.8 -.7 4.2 -.9 -1.3"
_INSERTION = ".11 -.13 3.49 2.68 -.32 .74 2.06 -.6 2.71 -.55 -.1 2.05 2.23 2.36 2.58 .84 .52 -.31 .3 .68"
_GROUPS = ("KR", "DE", "FWY", "P", "GAS")
_BANDS = ((1, 1), (2, 1), (3, 1), (4, 1), (5, 3), (8, 3), (11, 5), (16, 10), (26, 30))  # distance and width, each side
_REACH = sum(_BANDS[-1])
_DECAYS = np.array([1, 8, 20, 50], np.float32)  # residues from the N-terminus


def _by_code() -> tuple[Singles, Singles]:
    """Each code's shares of the amino acids, and its properties. The last property marks that there is a residue."""
    members = np.vstack([np.eye(len(PROTEIN)), np.ones(len(PROTEIN)), PROTEIN.ambiguities])
    shares = members / members.sum(1, keepdims=True)
    scales = [list(map(float, scale.split())) for scale in (_HYDROPATHY, _INSERTION)]
    table = np.array([*scales, *([letter in group for letter in PROTEIN.symbols] for group in _GROUPS)]).T
    standard = shares @ ((table - table.mean(0)) / table.std(0))
    return shares.astype(np.float32), np.column_stack([standard, np.ones(len(shares))]).astype(np.float32)


_SHARES, _PROPERTIES = _by_code()
N_FEATURES = len(PROTEIN) + len(_DECAYS) + 2 * len(_BANDS) * _PROPERTIES.shape[1]


def offsets_in(proteins: Sequence[Integers]) -> Integers:
    return np.concatenate([np.arange(len(codes)) for codes in proteins])


def features(proteins: Sequence[Integers]) -> Singles:
    """A row for each residue: its amino acid, its nearness to the N-terminus, and the properties of bands around it."""
    codes, offsets = np.concatenate(proteins), offsets_in(proteins)
    gaps = _REACH * np.repeat(np.arange(1, len(proteins) + 1), list(map(len, proteins)))
    places = np.arange(len(codes)) + gaps  # so that no band reaches another protein
    spaced = np.zeros((places[-1] + _REACH + 1, _PROPERTIES.shape[1]))
    spaced[places] = _PROPERTIES[codes]
    spaced[:, -1] -= 1  # zero within a protein, which keeps the features centred
    totals, widths = spaced.cumsum(0), sorted({width for _, width in _BANDS})
    bands = np.zeros((len(widths), *spaced.shape), np.float32)  # by width, and by the place before the band
    for band, width in zip(bands, widths, strict=True):
        band[:-width] = totals[width:] - totals[:-width]
        band *= width**-0.5
        band[:, -1] *= width**-0.5
    shifts = [
        widths.index(width) * len(spaced) + shift
        for distance, width in _BANDS
        for shift in (-distance - width, distance - 1)
    ]
    around = bands.reshape(-1, spaced.shape[1]).take(places[:, None] + shifts, 0).reshape(len(codes), -1)
    nearness = np.exp(-np.minimum(offsets[:, None].astype(np.float32) / _DECAYS, 20))
    return np.hstack([_SHARES[codes], nearness, around])
