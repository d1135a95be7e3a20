"""HMMER3's text files of profiles, as its user's guide describes them. Versions b to f are read, and f is written."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..core.alphabets import DNA, PROTEIN, RNA, Alphabet
from ..core.arrays import Floats, log
from ..core.errors import InvalidFile, located
from .fasta import first_line
from .files import FilePath, reading

_ALPHABETS = {"amino": PROTEIN, "DNA": DNA, "RNA": RNA}
_STATISTICS = ("MSV", "VITERBI", "FORWARD")
CUTOFFS = ("GA", "TC", "NC")
_NOTES = ("ACC", "DESC", "MAXL", "DATE", "NSEQ", "EFFN", "CKSUM", *CUTOFFS)
_NODE_NOTES = {  # what follows each node's match emissions, by version
    **dict.fromkeys("bcd", ("MAP", "RF", "CS")),
    "e": ("MAP", "CONS", "RF", "CS"),
    "f": ("MAP", "CONS", "RF", "MM", "CS"),
}


class HmmerEntry(NamedTuple):
    """Probabilities as written, to five decimals of their logs. Row 0 of `inserts` and `transitions` is the begin."""

    name: str
    alphabet: Alphabet
    matches: Floats
    inserts: Floats
    transitions: Floats
    statistics: tuple[tuple[float, float], ...] | None  # location and slope of MSV, Viterbi and Forward scores
    notes: Mapping[str, str]
    node_notes: Mapping[str, tuple[str, ...]]


def read_hmmer(path: FilePath) -> Iterator[HmmerEntry]:
    with reading(path) as text:
        lines = (line.strip() for line in text if line.strip() and not line.startswith("#"))
        first: str | None = first_line(text).strip()
        while first is not None:
            if not first.startswith("HMMER3/") or first[7:8] not in _NODE_NOTES:
                hint = "; `hmmconvert` makes one" if first.startswith("HMMER") else ""
                raise InvalidFile(f"this is not a HMMER3 text profile: it starts with {first[:30]!r}{hint}")
            header, symbols = _header(lines)
            with located(f"profile {header.get('NAME', '')!r}"):
                yield _entry(header, symbols, _NODE_NOTES[first[7]], lines)
            first = next(lines, None)


def _header(lines: Iterator[str]) -> tuple[dict[str, str], list[str]]:
    header: dict[str, str] = {}
    for line in lines:
        tag, *words = line.split()
        if tag == "HMM":
            return header, words
        if tag == "STATS" and len(words) > 1:
            tag, words = words[1], words[2:]
        header[tag] = " ".join(words)
    raise InvalidFile(f"profile {header.get('NAME', '')!r} stops inside its header, so the file is truncated")


def _entry(header: dict[str, str], symbols: list[str], tags: tuple[str, ...], lines: Iterator[str]) -> HmmerEntry:
    if missing := [tag for tag in ("NAME", "LENG", "ALPH") if not header.get(tag)]:
        raise InvalidFile(f"the header has no {missing[0]} line")
    alphabet = {name.lower(): each for name, each in _ALPHABETS.items()}.get(header["ALPH"].lower())
    if alphabet is None or tuple(map(str.upper, symbols)) != alphabet.symbols:
        raise InvalidFile(f"the alphabet {header['ALPH']!r}, with {''.join(symbols)}, is not amino, DNA or RNA")
    rows = _body(lines)[1:]
    rows = rows[1:] if rows and rows[0][0] == "COMPO" else rows
    size, n_nodes = len(alphabet), len(rows) // 3
    if len(rows) % 3 != 2 or header["LENG"] != str(n_nodes) or not n_nodes:
        raise InvalidFile(f"LENG is {header['LENG']}, but {len(rows)} lines follow, not two and then three a node")
    for index, row in enumerate(rows):
        node, expected = (index + 1) // 3, (size, 7, 1 + size + len(tags))[index % 3]
        if len(row) != expected or (index % 3 == 2 and row[0] != str(node)):
            raise InvalidFile(f"node {node} is damaged: its line {' '.join(row)[:30]!r} should have {expected} fields")
    marked = (tag for tag in tags if header.get(tag, "").lower() == "yes")
    return HmmerEntry(
        header["NAME"],
        alphabet,
        _probabilities([row[1 : size + 1] for row in rows[2::3]]),
        _probabilities(rows[0::3]),
        _probabilities(rows[1::3]),
        _statistics(header),
        {tag: header[tag] for tag in _NOTES if tag in header},
        {tag: tuple(row[1 + size + tags.index(tag)] for row in rows[2::3]) for tag in marked},
    )


def _body(lines: Iterator[str]) -> list[list[str]]:
    rows: list[list[str]] = []
    for line in lines:
        if line == "//":
            return rows
        rows.append(line.split())
    raise InvalidFile("it has no // at its end, so the file is truncated")


def _probabilities(rows: list[list[str]]) -> Floats:
    try:
        costs = np.array([row if "*" not in row else ["inf" if w == "*" else w for w in row] for row in rows], float)
    except ValueError as error:
        raise InvalidFile(f"a probability is damaged ({error})") from None
    if not (costs >= 0).all():
        raise InvalidFile(f"{costs[~(costs >= 0)][0]} is not minus the log of a probability")
    return np.exp(-costs)


def _statistics(header: dict[str, str]) -> tuple[tuple[float, float], ...] | None:
    if not any(tag in header for tag in _STATISTICS):
        return None
    try:
        return tuple((float(at), float(slope)) for at, slope in (header[tag].split() for tag in _STATISTICS))
    except (KeyError, ValueError):
        raise InvalidFile("it needs STATS lines for MSV, VITERBI and FORWARD, each with two numbers") from None


def cutoff_scores(text: str) -> tuple[float, float] | None:
    """The lowest scores of a hit and of a domain, from a GA, TC or NC line. Dfam gives one, and old Pfam two pairs."""
    try:
        scores = [float(word) for word in text.replace(";", " ").split()[:2]]
    except ValueError:
        return None
    return (scores[0], scores[-1]) if scores and all(map(math.isfinite, scores)) else None


def hmmer_lines(entry: HmmerEntry, composition: Floats) -> Iterator[str]:
    """`composition` is the profile's mean emission, which HMMER's bias filter reads."""
    alphabet = next(name for name, each in _ALPHABETS.items() if each == entry.alphabet)
    notes = {tag: " ".join(entry.notes[tag].split()) for tag in _NOTES if entry.notes.get(tag, "").strip()}
    for tag in CUTOFFS:  # HMMER needs two scores for proteins
        if scores := cutoff_scores(notes.pop(tag, "")):
            notes[tag] = "{:g} {:g}".format(*scores)
    flags = {tag: "yes" if tag in entry.node_notes else "no" for tag in _NODE_NOTES["f"]}
    # HMMER crashes on a cutoff that comes before the alphabet.
    header = {"NAME": entry.name, "LENG": str(len(entry.matches)), "ALPH": alphabet, **flags, **notes}
    yield "HMMER3/f [hmmadapters]\n"
    yield from (f"{tag:<5} {text}\n" for tag, text in header.items())
    for tag, (location, slope) in zip(_STATISTICS, entry.statistics or (), strict=False):
        yield f"STATS LOCAL {tag:<9} {location:8.4f} {slope:8.5f}\n"
    yield "HMM     " + "".join(f"{symbol:>6}   " for symbol in entry.alphabet.symbols) + "\n"
    yield (
        "        " + "".join(f"{move:>8} " for move in ("m->m", "m->i", "m->d", "i->m", "i->i", "d->m", "d->d")) + "\n"
    )
    yield f"  COMPO {next(iter(_costs(composition[None])))}\n"
    matches = iter(_costs(entry.matches))
    for node, (inserts, transitions) in enumerate(zip(_costs(entry.inserts), _costs(entry.transitions), strict=True)):
        if node:
            place, *marks = (entry.node_notes[tag][node - 1] if tag in entry.node_notes else "-" for tag in flags)
            yield f"{node:7} {next(matches)} {place:>6} {' '.join(marks)}\n"
        yield f"        {inserts}\n        {transitions}\n"
    yield "//\n"


def _costs(probabilities: Floats) -> Iterable[str]:
    layout = " %8.5f" * probabilities.shape[1]
    return ((layout % tuple(row)).replace("inf", "  *") for row in np.abs(log(probabilities)).tolist())
