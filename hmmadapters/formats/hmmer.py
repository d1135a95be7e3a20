"""HMMER3's text files of profiles, as its user's guide describes them. Versions b to f are read, and f is written."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, TextIO

import numpy as np

from ..core.alphabets import DNA, PROTEIN, RNA, Alphabet
from ..core.arrays import Floats, log
from ..core.errors import InvalidFile, located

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


def parse_hmmer(text: TextIO, first: str) -> Iterator[HmmerEntry]:
    """The profiles of an open file, whose first line has been read."""
    lines = (line.strip() for line in text if line.strip() and not line.startswith("#"))
    for line in chain([first.strip()], lines):
        if not line.startswith("HMMER3/") or line[7:8] not in _NODE_NOTES:
            hint = "; `hmmconvert` makes one" if line.startswith("HMMER") else ""
            raise InvalidFile(f"this is not a HMMER3 text profile: it starts with {line[:30]!r}{hint}")
        header, symbols = _header(lines)
        with located(f"profile {header.get('NAME', '')!r}"):
            entry = _entry(header, symbols, _NODE_NOTES[line[7]], text)
        yield entry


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


def _entry(header: dict[str, str], symbols: list[str], tags: tuple[str, ...], text: TextIO) -> HmmerEntry:
    if missing := [tag for tag in ("NAME", "LENG", "ALPH") if not header.get(tag)]:
        raise InvalidFile(f"the header has no {missing[0]} line")
    alphabet = {name.lower(): each for name, each in _ALPHABETS.items()}.get(header["ALPH"].lower())
    if alphabet is None or tuple(map(str.upper, symbols)) != alphabet.symbols:
        raise InvalidFile(f"the alphabet {header['ALPH']!r}, with {''.join(symbols)}, is not amino, DNA or RNA")
    lines = _body(text)[1:]
    lines = lines[1:] if lines and lines[0].startswith("COMPO") else lines
    size, n_nodes = len(alphabet), len(lines) // 3
    if len(lines) % 3 != 2 or header["LENG"] != str(n_nodes) or not n_nodes:
        raise InvalidFile(f"LENG is {header['LENG']}, but {len(lines)} lines follow, not two and then three a node")
    try:
        emissions, *marks = zip(*(line.rsplit(None, len(tags)) for line in lines[2::3]), strict=True)
        matches, transitions = _costs_in(emissions, 1 + size), _costs_in(lines[1::3], 7)
        kinds: dict[str, int] = {}  # most insert states are alike
        kind_of_node = [kinds.setdefault(line, len(kinds)) for line in lines[0::3]]
        inserts = _costs_in(list(kinds), size)[kind_of_node]
        if (matches[:, 0] != np.arange(1, n_nodes + 1)).any():
            raise ValueError("the nodes are out of order")
    except ValueError as error:
        raise InvalidFile(_damage(lines, size, len(tags)) or f"a probability is damaged ({error})") from None
    return HmmerEntry(
        header["NAME"],
        alphabet,
        np.exp(-matches[:, 1:]),
        np.exp(-inserts),
        np.exp(-transitions),
        _statistics(header),
        {tag: header[tag] for tag in _NOTES if tag in header},
        {tag: column for tag, column in zip(tags, marks, strict=True) if header.get(tag, "").lower() == "yes"},
    )


def _body(text: TextIO) -> list[str]:
    lines: list[str] = []
    for line in map(str.strip, text):
        if line == "//":
            return lines
        if line and line[0] != "#":
            lines.append(line)
    raise InvalidFile("it has no // at its end, so the file is truncated")


def _costs_in(lines: Sequence[str], width: int) -> Floats:
    """Minus the logs of probabilities, with * for that of 0."""
    costs = np.loadtxt([line.replace("*", "inf") for line in lines], comments=None, ndmin=2)
    if costs.shape[1] != width or not (costs >= 0).all():
        raise ValueError(f"{costs.min()} is not minus the log of a probability")
    return costs


def _damage(lines: list[str], size: int, n_marks: int) -> str | None:
    for index, line in enumerate(lines):
        node, expected = (index + 1) // 3, (size, 7, 1 + size + n_marks)[index % 3]
        if len(fields := line.split()) != expected or (index % 3 == 2 and fields[0] != str(node)):
            return f"node {node} is damaged: its line {line[:30]!r} should have {expected} fields"
    return None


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
