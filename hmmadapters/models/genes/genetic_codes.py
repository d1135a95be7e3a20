"""NCBI's translation tables, over base codes."""

from functools import cache
from itertools import product

import numpy as np
from Bio.Data.CodonTable import unambiguous_dna_by_id
from numpy.typing import NDArray

from ...core.alphabets import DNA
from ...core.arrays import Integers
from ...core.errors import InputError

# In the tables left out, a codon can be a stop or an amino acid, depending on its place.
TABLES = tuple(
    number for number, code in unambiguous_dna_by_id.items() if not set(code.stop_codons) & set(code.forward_table)
)


def as_letters(codes: Integers) -> str:
    """Ambiguous bases included."""
    return np.frombuffer(b"ACGTNRYSWKMBDHV", np.uint8)[codes].tobytes().decode()


def stop_codons(table: int) -> list[str]:
    if table not in TABLES:
        raise InputError(f"the translation table must be one of {', '.join(map(str, TABLES))}, not {table!r}")
    return list(unambiguous_dna_by_id[table].stop_codons)


def codon_number(codon: str) -> int:
    """From 0 for AAA to 63 for TTT."""
    return int(DNA.encode(codon) @ [16, 4, 1])


@cache
def _amino_acids(table: int) -> NDArray[np.uint8]:
    meanings = unambiguous_dna_by_id[table].forward_table | dict.fromkeys(stop_codons(table), "*")
    letters = "".join(meanings.get("".join(codon), "X") for codon in product("ACGTN", repeat=3))
    return np.frombuffer(letters.encode(), np.uint8).reshape(5, 5, 5)


def translate(codes: Integers, table: int) -> str:
    """The whole codons, with * for a stop, and X for a codon with an unknown base."""
    codons = np.minimum(codes[: len(codes) // 3 * 3], 4).reshape(-1, 3)
    return _amino_acids(table)[tuple(codons.T)].tobytes().decode()
