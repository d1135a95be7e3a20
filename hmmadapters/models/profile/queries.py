"""Profiles of single sequences, as phmmer makes them, and of a search's hits, as jackhmmer does."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from ...core.alphabets import PROTEIN
from ...core.arrays import Floats
from ...core.errors import InputError, located
from ...engine.parallel import map_in_order
from ...formats.alignments import Alignment, from_a2m
from ...formats.bed import field_text
from ...formats.files import display_name
from ..pair.defaults import natural_scale, read_matrix
from .background import frequencies, meanings
from .building import build
from .files import read_queries
from .hits import Hit
from .model import Profile, check_size
from .targets import Targets


def from_sequences(
    sequences: Any,
    *,
    matrix: str = "BLOSUM62",
    gap_open: float = 0.02,
    gap_extend: float = 0.4,
    threads: int | None = None,
) -> list[Profile]:
    """A calibrated profile for each sequence, with a node for each residue.

    DNA is built as an alignment of one row, as in nhmmer. For proteins:

    Args:
        matrix: the name of one of Biopython's. A node emits what its residue is likely to be replaced by.
        gap_open: the probability of starting an insertion, and of starting a deletion.
        gap_extend: the probability that either goes on.
    """
    if not (0 < gap_open < 0.5 and 0 < gap_extend < 1):
        raise InputError("gaps must open with a probability under 0.5 and extend with one under 1, both above 0")
    queries = Targets.of(sequences, None).alignable(1)
    make = partial(_of_one, _replacements(matrix) if queries.alphabet == PROTEIN else None, gap_open, gap_extend)
    return list(map_in_order(make, [queries.part(index, index + 1) for index in range(len(queries))], threads))


@cache
def _replacements(matrix: str) -> Floats:
    """(codes, residues): the probabilities that a matrix's scores imply (Karlin and Altschul 1990)."""
    (_, scores), background = read_matrix(matrix, PROTEIN), frequencies(PROTEIN)
    chance = np.outer(background, background)
    joint = (meanings(PROTEIN) > 0) @ (chance * np.exp(natural_scale(scores, chance) * scores))
    return joint / joint.sum(1, keepdims=True)


def _of_one(replacements: Floats | None, gap_open: float, gap_extend: float, query: Targets) -> Profile:
    name, letters = "_".join(query.names[0].split()), query.letters.decode().upper()
    notes, node_notes = {"DESC": query.descriptions[0], "NSEQ": "1"}, {"CONS": tuple(letters)}
    with located(f"record {name!r}"):
        check_size(len(letters))
    if replacements is None:
        return replace(build([letters], name, alphabet=query.alphabet), notes=notes, node_notes=node_notes)
    transitions = np.tile(
        [1 - 2 * gap_open, gap_open, gap_open, *[1 - gap_extend, gap_extend] * 2], (len(letters) + 1, 1)
    )
    transitions[-1] = 1 - gap_open, gap_open, 0, 1 - gap_extend, gap_extend, 1, 0
    return Profile(
        name, PROTEIN, replacements[query.codes], transitions, notes=notes, node_notes=node_notes
    ).calibrated()


def as_profiles(queries: Any, threads: int | None, **scoring: Any) -> list[Profile]:
    """From profiles, sequences, or the path of a file with either."""
    if isinstance(queries, os.PathLike):
        path, queries = queries, read_queries(queries)
        with located(display_name(path)):
            return as_profiles(queries, threads, **scoring)
    if isinstance(queries, str) and "." in queries:  # "a.hmm" would pass for a peptide with a gap
        raise InputError(f"{queries[:60]!r} is not a bare sequence; for a file, pass a pathlib.Path")
    if isinstance(queries, Profile | Iterator):
        queries = [queries] if isinstance(queries, Profile) else list(queries)
    members = list(
        queries.values() if isinstance(queries, Mapping) else queries if isinstance(queries, Collection) else ()
    )
    if not any(isinstance(each, Profile) for each in members):
        return from_sequences(queries, threads=threads, **scoring)
    if not all(isinstance(each, Profile) for each in members):
        raise InputError("give profiles or sequences, and not some of each")
    if scoring:
        raise InputError("a matrix and gap probabilities are for sequences, and profiles have their own")
    for profile in members:
        if len(profile.alphabet) != len(members[0].alphabet):
            raise InputError(f"{members[0]} and {profile} cannot search the same targets")
    return members


def hit_alignment(hits: Iterable[Hit], query: Profile | None = None) -> Alignment | None:
    """The included domains of one profile's hits, named as in "target/5-70"; None if there are none.

    Args:
        query: if this is the profile of a single sequence, that sequence is the first row.
    """
    names, rows, digits, notes = [], [], [], {}
    for hit in hits:
        notes = {"ID": hit.profile, "AC": hit.profile_accession, "DE": hit.profile_description}
        for domain in (each for each in hit.domains if each.is_included):
            ends = (domain.aligned_start + 1, domain.aligned_end)[:: -1 if hit.strand == "-" else 1]
            before, after = domain.first_node, hit.profile_length - domain.end_node
            names.append("{}/{}-{}".format(field_text("_".join(hit.target.split())), *ends))
            rows.append("-" * before + domain.residues + "-" * after)
            digits.append("." * before + domain.confidence + "." * after)
    if not rows:
        return None
    if query is not None and query.notes.get("NSEQ") == "1":
        own = "".join(query.node_notes.get("CONS", query.consensus)).upper()
        names, rows, digits = [field_text(query.name), *names], [own, *rows], ["*" * len(own), *digits]
    return replace(from_a2m(names, rows, digits), notes={tag: text for tag, text in notes.items() if text})


def rebuilt(query: Profile, hits: Iterable[Hit]) -> Profile:
    """The profile for the next round: the query's nodes, estimated from what the last round included."""
    profile = build(hit_alignment(hits, query), query.name, alphabet=query.alphabet, reference=True)
    return replace(profile, node_notes={})
