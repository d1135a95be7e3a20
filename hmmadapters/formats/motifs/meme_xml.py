"""MEME's XML output."""

from xml.etree import ElementTree

from ...core.errors import InvalidFile
from .entry import ASSUMED_SITES, Entry, from_probabilities


def parse(text: str) -> list[Entry]:
    try:
        root = ElementTree.fromstring(text.lstrip())
        if root.tag != "MEME":
            raise ValueError(f"its root is <{root.tag}>")
        frequencies = root.find("model/background_frequencies/alphabet_array")
        background = None if frequencies is None else _row(frequencies)
        entries = []
        for motif in root.iterfind("motifs/motif"):
            name = motif.get("name", "")
            rows = [_row(row) for row in motif.iterfind("probabilities/alphabet_matrix/alphabet_array")]
            counts = from_probabilities(name, rows, float(motif.get("sites", ASSUMED_SITES)))
            entries.append(Entry(name, motif.get("alt", ""), counts, background=background))
    except (ElementTree.ParseError, ValueError) as error:
        raise InvalidFile(f"this is not MEME's XML for DNA or RNA: {error}") from None
    return entries


def _row(values: ElementTree.Element) -> list[float]:
    by_base = {value.get("letter_id", "")[-1:].replace("U", "T"): float(value.text or "") for value in values}
    if sorted(by_base) != list("ACGT"):
        raise ValueError(f"its letters are {''.join(by_base)}")
    return [by_base[base] for base in "ACGT"]
