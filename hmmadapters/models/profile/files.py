"""Profiles to and from HMMER3's text files."""

from collections.abc import Iterable
from typing import TextIO

import numpy as np

from ...core.alphabets import PROTEIN
from ...core.arrays import Floats
from ...core.errors import InvalidFile, located
from ...formats.fasta import Record, first_line, parse_fasta
from ...formats.files import FilePath, reading, writing
from ...formats.hmmer import HmmerEntry, hmmer_lines, parse_hmmer
from .background import Calibration, Tail
from .model import GROUPS, Profile
from .windows import longest_hit

_ROUNDING = 1e-3


def read(path: FilePath) -> list[Profile]:
    """Every profile of a file, compressed or not."""
    with reading(path) as text:
        return _parsed(text, first_line(text))


def read_queries(path: FilePath) -> list[Profile] | list[Record]:
    """The profiles of a HMMER3 file, or the sequences of a FASTA file."""
    with reading(path) as text:
        first = first_line(text)
        return list(parse_fasta(text, first, unique=False)) if first.lstrip()[0] == ">" else _parsed(text, first)


def _parsed(text: TextIO, first: str) -> list[Profile]:
    profiles = []
    for entry in parse_hmmer(text, first):
        with located(f"profile {entry.name!r}"):
            profiles.append(_profile(entry))
    return profiles


def _profile(entry: HmmerEntry) -> Profile:
    if entry.statistics and not all(np.isfinite(pair).all() and pair[1] > 0 for pair in entry.statistics):
        raise InvalidFile("a STATS line needs a finite location and a positive slope")
    calibration = Calibration(*(Tail(*pair) for pair in entry.statistics)) if entry.statistics else None
    transitions = np.hstack([_unrounded(entry.transitions[:, columns]) for columns in GROUPS.values()])
    matches, inserts = _unrounded(entry.matches), _unrounded(entry.inserts)
    return Profile(
        entry.name, entry.alphabet, matches, transitions, inserts, calibration, entry.notes, entry.node_notes
    )


def _unrounded(rows: Floats) -> Floats:
    """Rows that are further from summing to 1 than rounding explains are left for `Profile` to refuse."""
    totals = rows.sum(1, keepdims=True)
    return rows / np.where(abs(totals - 1) < _ROUNDING, totals, 1.0)


def write(profiles: Profile | Iterable[Profile], path: FilePath) -> None:
    """In HMMER's format 3/f. A profile that has no calibration gets one, since HMMER cannot search without."""
    with writing(path) as text:
        for profile in [profiles] if isinstance(profiles, Profile) else profiles:
            text.writelines(hmmer_lines(_entry(profile), profile.composition))


def _entry(profile: Profile) -> HmmerEntry:
    longest = {} if profile.alphabet == PROTEIN else {"MAXL": str(longest_hit(profile))}
    return HmmerEntry(
        profile.name,
        profile.alphabet,
        profile.matches,
        profile.inserts,
        profile.transitions,
        profile.calibration or profile.calibrated().calibration,
        {**profile.notes, **longest},
        {"CONS": tuple(profile.consensus), **profile.node_notes},
    )
