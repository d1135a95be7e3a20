"""NCBI's translation tables, over base codes."""

from functools import cache
from itertools import product

import numpy as np
from Bio.Data.CodonTable import unambiguous_dna_by_id
from numpy.typing import NDArray

from ...core.alphabets import DNA, nucleotide_letters
from ...core.arrays import Integers
from ...core.errors import InputError

# In the tables left out, a codon can be a stop or an amino acid, depending on its place.
TABLES = tuple(
    number for number, code in unambiguous_dna_by_id.items() if not set(code.stop_codons) & set(code.forward_table)
)


def as_letters(codes: Integers) -> str:
    """Ambiguous bases included."""
    return nucleotide_letters(codes).decode()


def stop_codons(table: int) -> list[str]:
    if table not in TABLES:
        raise InputError(f"the translation table must be one of {', '.join(map(str, TABLES))}, not {table!r}")
    return list(unambiguous_dna_by_id[table].stop_codons)


def codon_number(codon: str) -> int:
    """From 0 for AAA to 63 for TTT."""
    return int(DNA.encode(codon) @ [16, 4, 1])


@cache
def amino_acids(table: int) -> NDArray[np.uint8]:
    """The letter of each codon, indexed by its three base codes, with * for a stop.

    An ambiguous codon has the meaning that all its readings share, as GGN is glycine and TAR a stop, or else X.
    """
    meanings = unambiguous_dna_by_id[table].forward_table | dict.fromkeys(stop_codons(table), "*")
    letters = np.array([ord(meanings["".join(codon)]) for codon in product("ACGT", repeat=3)], np.uint8)
    readings = np.kron(np.kron(DNA.members, DNA.members), DNA.members) > 0
    lowest, highest = np.where(readings, letters, 255).min(axis=1), np.where(readings, letters, 0).max(axis=1)
    return np.where(lowest == highest, lowest, ord("X")).astype(np.uint8).reshape([len(DNA.members)] * 3)


def translate(codes: Integers, table: int) -> str:
    """The protein of the whole codons."""
    codons = codes[: len(codes) // 3 * 3].reshape(-1, 3)
    return amino_acids(table)[tuple(codons.T)].tobytes().decode()
