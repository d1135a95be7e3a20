"""MEME's minimal format, of which its text output is a superset; and the XML that MEME, STREME and DREME write."""

import re
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from ...core.errors import InvalidFile, UnsupportedModel
from .entry import ASSUMED_SITES, Entry, base_order, from_probabilities, matrix_of, numbered_lines, numbers

_NAME_ATTRIBUTE = {"MEME": "name", "STREME": "id", "dreme": "seq"}

_Lines = list[tuple[int, str]]


def parse(text: str) -> list[Entry]:
    blocks: list[_Lines] = [[]]
    for number, line in numbered_lines(text):
        if line.split()[0] == "MOTIF":
            blocks.append([])
        blocks[-1].append((number, line))
    background = _background(blocks[0])
    return [_entry(block)._replace(background=background) for block in blocks[1:]]


def _background(header: _Lines) -> list[float] | None:
    for index, (number, line) in enumerate(header):
        if line.startswith("ALPHABET="):
            base_order(list(line.partition("=")[2].strip()), number)
        if line.startswith("Background letter frequencies"):
            fields = " ".join(line for _, line in header[index + 1 :]).split()[:8]
            frequencies = numbers(fields[1::2], number + 1, 4)
            return [frequencies[at] for at in base_order(fields[::2], number + 1)]
    return None


def _entry(block: _Lines) -> Entry:
    name, description = [*block[0][1].split()[1:], "", ""][:2]
    firsts = [index for index, (_, line) in enumerate(block) if line.startswith("letter-probability matrix")]
    if len(firsts) != 1:
        raise InvalidFile(f"the motif at line {block[0][0]} has {len(firsts)} letter-probability matrices, not one")
    number, line = block[firsts[0]]
    stated = {key: numbers([value], number)[0] for key, value in re.findall(r"\b(w|nsites)\s*=\s*(\S+)", line)}
    rows = []
    for number, line in block[firsts[0] + 1 :]:
        if not re.match(r"-?[\d.]", line):
            break
        rows.append(numbers(line.split(), number, 4))
    if stated.get("w", len(rows)) != len(rows):
        raise InvalidFile(f"motif {name!r} has {len(rows)} rows, but says w= {stated['w']:g}")
    counts = from_probabilities(name, rows, stated.get("nsites") or ASSUMED_SITES)
    return Entry(name, "" if description == "width" else description, counts)


def lines(entries: Sequence[Entry]) -> Iterator[str]:
    matrices = [matrix_of(entry, "MEME") for entry in entries]
    if len(backgrounds := {tuple(entry.background) for entry in entries}) > 1:
        raise UnsupportedModel("a MEME file has one background, but these motifs have several; use JSON")
    frequencies = " ".join(
        f"{base} {share:.6g}" for base, share in zip("ACGT", next(iter(backgrounds), [0.25] * 4), strict=True)
    )
    yield f"MEME version 4\n\nALPHABET= ACGT\n\nstrands: + -\n\nBackground letter frequencies\n{frequencies}\n"
    for entry, matrix in zip(entries, matrices, strict=True):
        totals = matrix.sum(1, keepdims=True)
        n_sites = ASSUMED_SITES if entry.counts is None else max(round(totals.max()), 1)
        yield f"\nMOTIF {entry.name} {'_'.join(entry.description.split())}".rstrip() + "\n"
        yield f"letter-probability matrix: alength= 4 w= {len(matrix)} nsites= {n_sites} E= 0\n"
        for row in np.divide(matrix, totals, out=np.full(matrix.shape, 0.25), where=totals > 0):
            yield "".join(f" {probability:.8f}" for probability in row) + "\n"


def parse_xml(text: str) -> list[Entry]:
    try:
        root = ElementTree.fromstring(text.lstrip())
        if root.tag not in _NAME_ATTRIBUTE:
            raise ValueError(f"its root is <{root.tag}>")
        stated = [*root.iterfind("model/background_frequencies/alphabet_array"), *root.iterfind("model/background")]
        background = _row(stated[0]) if stated else None
        entries = []
        for motif in root.iterfind("motifs/motif"):
            name = motif.get(_NAME_ATTRIBUTE[root.tag], "")
            rows = [*motif.iterfind("probabilities/alphabet_matrix/alphabet_array"), *motif.iterfind("pos")]
            counts = from_probabilities(name, [_row(row) for row in rows], _n_sites(motif))
            entries.append(Entry(name, motif.get("alt", ""), counts, background=background))
    except (ElementTree.ParseError, ValueError) as error:
        raise InvalidFile(f"this is not MEME's XML for DNA or RNA, nor STREME's or DREME's: {error}") from None
    return entries


def _n_sites(motif: Element) -> float:
    stated = motif.get("sites") or motif.get("nsites") or motif.get("total_sites")
    with_site = sum(float(motif.get(f"{part}_pos_count", 0)) for part in ("train", "test"))  # all that STREME 5.3 gives
    return float(stated or with_site) or ASSUMED_SITES


def _row(element: Element) -> list[float]:
    """The letters are child elements, or else attributes."""
    given = {value.get("letter_id", "")[-1:]: value.text or "" for value in element}
    given = given or {key: value for key, value in element.items() if len(key) == 1 and key.isupper()}
    by_base = {letter.replace("U", "T"): float(value) for letter, value in given.items()}
    if sorted(by_base) != list("ACGT"):
        raise ValueError(f"its letters are {''.join(by_base)}")
    return [by_base[base] for base in "ACGT"]
