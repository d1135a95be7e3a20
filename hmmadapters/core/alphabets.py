"""Letters, and the integer codes that stand for them.

With S symbols, codes 0 to S - 1 are the symbols, code S is "unknown" (N, X, a masked value), and any
further codes are the other ambiguity letters.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from .arrays import Floats, Integers
from .errors import InvalidModel, InvalidSequence
from .limits import MAX_SYMBOLS

_INVALID = 255


class Alphabet:
    """The symbols that a model emits: characters, as in `Alphabet("HT")`, or words, as in `Alphabet(["sun", "rain"])`.

    Your own alphabet is literal. `DNA`, `RNA` and `PROTEIN` ignore case and know their ambiguity letters.
    """

    name: str | None = None

    def __init__(self, symbols: Iterable[str]) -> None:
        if not isinstance(symbols, Iterable):
            raise InvalidModel(f"an alphabet is letters or a list of words, not {symbols!r}; integers need none")
        self.symbols = tuple(islice(symbols, MAX_SYMBOLS + 1))
        if len(self.symbols) > MAX_SYMBOLS:
            raise InvalidModel(f"the alphabet has too many symbols; the limit is {MAX_SYMBOLS:,}")
        if not self.symbols or not all(isinstance(symbol, str) and symbol for symbol in self.symbols):
            raise InvalidModel(f"an alphabet needs symbols that are non-empty text, not {self.symbols!r:.200}")
        self._codes = {symbol: code for code, symbol in enumerate(self.symbols)}
        if len(self._codes) < len(self.symbols):
            raise InvalidModel(f"the alphabet has the symbol {Counter(self.symbols).most_common(1)[0][0]!r} twice")
        self.has_words = any(len(symbol) > 1 for symbol in self.symbols)
        self._ambiguities: tuple[str, ...] = ()

    @staticmethod
    def of(letters: "Alphabet | Iterable[str]") -> "Alphabet":
        return letters if isinstance(letters, Alphabet) else Alphabet(letters)

    def __len__(self) -> int:
        return len(self.symbols)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Alphabet) and (self.name, self.symbols) == (other.name, other.symbols)

    def __hash__(self) -> int:
        return hash((self.name, self.symbols))

    def __repr__(self) -> str:
        return self.name or f"Alphabet({list(self.symbols) if self.has_words else ''.join(self.symbols)!r})"

    @property
    def hint(self) -> str:
        """For messages, where a built-in alphabet's name was given as letters."""
        letters = "".join(self.symbols[:8])
        return f"; for the built-in alphabet give ha.{letters}, not {letters!r}" if letters in BUILT_IN else ""

    @cached_property
    def ambiguities(self) -> Floats:
        """A row for each code after "unknown", with a one for each symbol that it stands for."""
        members = [[symbol in meaning for symbol in self.symbols] for meaning in self._ambiguities]
        return np.array(members, np.float64).reshape(-1, len(self))

    @cached_property
    def members(self) -> Floats:
        """The same for every code: the symbols themselves, "unknown", and then the ambiguities."""
        return np.vstack([np.eye(len(self)), np.ones(len(self)), self.ambiguities])

    def encode(self, text: str | bytes | Sequence[str]) -> Integers:
        """The codes of some text. Words are separated by white space, or given as a list."""
        if isinstance(text, str | bytes) and text.isascii() and self._byte_codes:
            codes = (text.encode() if isinstance(text, str) else text).translate(self._byte_codes)
            if (position := codes.find(_INVALID)) < 0:
                return np.frombuffer(codes, np.uint8)
            letter = text[position : position + 1]
            raise self._refusal(letter.decode() if isinstance(letter, bytes) else letter, position)
        text = text.decode(errors="replace") if isinstance(text, bytes) else text
        tokens = text.split() if self.has_words and isinstance(text, str) else text
        try:
            return np.fromiter(map(self._codes.__getitem__, tokens), np.int32, len(tokens))
        except KeyError as error:
            raise self._refusal(error.args[0], tokens.index(error.args[0])) from None

    def decode(self, codes: Integers) -> str | list[str]:
        """The text of some symbol codes; a list, for words."""
        if self.has_words:
            return [self.symbols[code] for code in codes.tolist()]
        return self._code_points[codes].tobytes().decode("utf-32-le")

    @cached_property
    def _code_points(self) -> Integers:
        return np.array([ord(symbol) for symbol in self.symbols], "<u4")

    @cached_property
    def _byte_codes(self) -> bytes | None:
        if self.has_words or len(self) >= _INVALID:
            return None
        return bytes(self._codes.get(chr(byte), _INVALID) for byte in range(256))

    def _refusal(self, letter: str, position: int) -> InvalidSequence:
        hint = "; is this a protein?" if self.name in ("DNA", "RNA") and letter.upper() in set("EFILPQ") else ""
        return InvalidSequence(
            f"{letter!r} at position {position} is not in the alphabet {self!r}{hint}{self.hint}", position=position
        )


def _built_in(
    name: str, symbols: str, unknown: str, ambiguities: Mapping[str, str], same: Mapping[str, str]
) -> Alphabet:
    alphabet = Alphabet(symbols)
    alphabet.name, alphabet._ambiguities = name, tuple(ambiguities.values())
    codes = alphabet._codes
    codes.update(dict.fromkeys(unknown, len(symbols)))
    codes.update({letter: len(symbols) + 1 + index for index, letter in enumerate(ambiguities)})
    codes.update({letter: codes[other] for letter, other in same.items()})
    codes.update({letter.lower(): code for letter, code in codes.items()})
    return alphabet


# IUPAC's letters, each with both T and U so that DNA and RNA can share them. Repeat maskers write X for N.
_NUCLEOTIDE_AMBIGUITIES = {
    **{"R": "AG", "Y": "CTU", "S": "CG", "W": "ATU", "K": "GTU", "M": "AC"},
    **{"B": "CGTU", "D": "AGTU", "H": "ACTU", "V": "ACG"},
}
DNA = _built_in("DNA", "ACGT", "NX", _NUCLEOTIDE_AMBIGUITIES, same={"U": "T"})
RNA = _built_in("RNA", "ACGU", "NX", _NUCLEOTIDE_AMBIGUITIES, same={"T": "U"})
PROTEIN = _built_in("PROTEIN", "ACDEFGHIKLMNPQRSTVWY", "X", {"B": "DN", "Z": "EQ", "J": "IL"}, {"U": "C", "O": "K"})
BUILT_IN = {alphabet.name: alphabet for alphabet in (DNA, RNA, PROTEIN)}

NUCLEOTIDE_COMPLEMENTS = DNA.encode("TGCANYRSWMKVHDB")  # the code of each code's complement

_NUCLEOTIDE_LETTERS = ("ACGTUNX" + "".join(_NUCLEOTIDE_AMBIGUITIES)).encode()
_NOT_LETTERS = bytes(byte for byte in range(256) if not bytes([byte]).isalpha())
_SAMPLE_LENGTH = 100_000
_FEWEST_TO_TELL = 20  # a shorter peptide may well be spelt with A, C, G and T


def reverse_complement(codes: Integers) -> Integers:
    """Of nucleotide codes. It works in blocks, to spare a second copy of a chromosome."""
    result, table, size = np.empty(len(codes), np.uint8), bytes(NUCLEOTIDE_COMPLEMENTS).ljust(256), 1 << 21
    for first in range(0, len(codes), size):
        block = codes[first : first + size].astype(np.uint8, copy=False)
        result[::-1][first : first + size] = np.frombuffer(block.tobytes().translate(table), np.uint8)
    return result


def nucleotide_letters(codes: Integers, alphabet: Alphabet = DNA) -> bytes:
    """As `Alphabet.decode`, with the ambiguous bases too."""
    letters = "".join([*alphabet.symbols, "N", *_NUCLEOTIDE_AMBIGUITIES])
    return codes.astype(np.uint8, copy=False).tobytes().translate(letters.encode().ljust(256))


def likely_alphabet(letters: str | bytes) -> Alphabet:
    """DNA, RNA or PROTEIN, for text that is one of them. Case, gaps and stops do not count.

    Nucleotides have only IUPAC's letters. Nine in ten are A, C, G, T, U or N, or seven in ten if every base is common.
    """
    sample = _sample(letters)
    if sample.translate(None, _NUCLEOTIDE_LETTERS):
        return PROTEIN
    a, c, g, t, u, n = map(sample.count, b"ACGTUN")
    enough = 0.7 if min(a, c, g, t + u) >= max(0.05 * len(sample), 3) else 0.9
    if a + c + g + t + u + n < enough * len(sample):
        return PROTEIN
    return RNA if u > t else DNA


def is_surely_nucleic(letters: str | bytes) -> bool:
    """Whether to refuse this as a protein. Short peptides, and repeats such as poly-alanine, are given the doubt."""
    if len(letters) < _FEWEST_TO_TELL or likely_alphabet(letters) == PROTEIN:
        return False
    sample = _sample(letters).replace(b"U", b"T")
    return len(sample) >= _FEWEST_TO_TELL and all(base in sample for base in b"ACGT")


def _sample(letters: str | bytes) -> bytes:
    spread = letters[:: len(letters) // _SAMPLE_LENGTH + 1]  # a chromosome starts with a long run of N
    return (spread.encode() if isinstance(spread, str) else spread).upper().translate(None, _NOT_LETTERS)
