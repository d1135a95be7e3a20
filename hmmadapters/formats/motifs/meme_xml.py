"""The XML that MEME, STREME and DREME write. Biopython reads only MEME's, and rebuilds its matrices from the sites."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ...core.errors import InvalidFile
from .entry import ASSUMED_SITES, Entry, from_probabilities

_NAME_ATTRIBUTE = {"MEME": "name", "STREME": "id", "dreme": "seq"}


def parse(text: str) -> list[Entry]:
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
