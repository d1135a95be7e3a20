"""Aligned sites: FASTA, whose names may repeat, or one site a line."""

import numpy as np

from ...core.alphabets import DNA
from ...core.arrays import Integers
from ...core.errors import InvalidFile, InvalidSequence, located
from ..files import FilePath, reading
from .entry import numbered_lines


def read_sites(path: FilePath) -> Integers:
    """An array of (sites, width) codes. A gap is an unknown base.

    If lengths differ, the capitals are the site and the rest its flanks, as in JASPAR's files.
    """
    with reading(path) as file:
        parts: dict[int, list[str]] = {}  # by the line on which each site starts
        header = 0
        for number, line in numbered_lines(file.read()):
            if line[0] == ">":
                parts[header := number] = []
            else:
                parts.setdefault(header or number, []).append(line.replace("-", "N").replace(".", "N"))
        sites = _of_one_width({number: "".join(lines) for number, lines in parts.items()})
        try:
            return DNA.encode("".join(sites.values())).astype(np.uint8, copy=False).reshape(len(sites), -1)
        except InvalidSequence:
            _check_letters(sites)
            raise


def _of_one_width(sites: dict[int, str]) -> dict[int, str]:
    if not any(sites.values()):
        raise InvalidFile("there are no sites in it")
    if len(set(map(len, sites.values()))) == 1:
        return sites
    _check_letters(sites)
    capitals = {number: site.strip("acgtunx") for number, site in sites.items()}
    if len(set(map(len, capitals.values()))) == 1 and all(map(str.isupper, capitals.values())):
        return capitals
    first, width = next((number, len(site)) for number, site in sites.items())
    odd = next(number for number, site in sites.items() if len(site) != width)
    raise InvalidFile(
        f"the site at line {odd} has {len(sites[odd])} bases, but that at line {first} has {width}; "
        "sites must be aligned, and `motif discover` takes sequences that are not"
    )


def _check_letters(sites: dict[int, str]) -> None:
    for number, site in sites.items():
        with located(f"the site at line {number}"):
            DNA.encode(site)
