"""`build`: a profile from a multiple alignment."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...core.alphabets import Alphabet, likely_alphabet
from ...core.arrays import Floats, Integers
from ...core.errors import InputError, InvalidSequence, check_range, located
from ...engine.profile.nodes import DD, DM, II, IM, MD, MI, MM
from ...formats.alignments import GAPS, Alignment, read_alignment
from ...formats.files import display_name
from ...formats.records import read_records
from .background import frequencies, meanings
from .estimation import CountTables, check_pseudocount, entropy_scale, estimate
from .model import Profile, check_size
from .targets import check_alphabet

_GAP = 255
_FRAGMENT = 0.5  # a row with residues in no more of the columns is incomplete, so its ends are not deletions
_NOTES = {"AC": "ACC", "DE": "DESC", "GA": "GA", "TC": "TC", "NC": "NC"}  # Stockholm's tags, and HMMER's


def build(
    alignment: Any,
    name: str | None = None,
    *,
    alphabet: Alphabet | None = None,
    min_residues: float | None = None,
    reference: bool = False,
    pseudocount: float | None = None,
    seed: int = 0,
) -> Profile:
    """A calibrated profile. Nodes whose columns have an "m" in the MM line emit the background.

    Args:
        alignment: an `Alignment`, a `pathlib.Path` to one, a mapping from names to rows, or a list of rows.
        alphabet: by default, it is told from the letters.
        min_residues: a column is a node if at least this share of the rows, by weight, has a residue in it.
            By default it is half, but in A2M and A3M the nodes are the upper-case columns.
        reference: the nodes are instead the columns that the alignment's RF line marks.
        pseudocount: count as the textbook does, with this added to each count, and with no weights or priors.
        seed: for the calibration.
    """
    check_pseudocount(pseudocount)
    if min_residues is not None:
        check_range("the least share of residues", min_residues)
    if isinstance(alignment, os.PathLike):
        read = read_alignment(alignment)
        with located(display_name(alignment)):
            options: Any = {"min_residues": min_residues, "reference": reference, "pseudocount": pseudocount}
            return build(read, name or read.notes.get("ID") or stem(alignment), alphabet=alphabet, seed=seed, **options)
    if not isinstance(alignment, Alignment):
        alignment = Alignment({row.name: row.letters.decode() for row in read_records(alignment)})
    alphabet = alphabet or likely_alphabet("".join(alignment.sequences().values()))
    check_alphabet(alphabet)
    rows = _encoded(alignment.rows, alphabet)
    is_masked = np.array([mark == "m" for mark in alignment.column_notes.get("MM", "." * alignment.width)])
    rows[is_masked & (rows != _GAP)] = len(alphabet)  # the code of an unknown residue
    covered = _covered(rows != _GAP, pseudocount is None)
    weights = np.ones(len(rows)) if pseudocount is not None else sequence_weights(rows, covered, len(alphabet))
    if reference or (alignment.has_nodes and min_residues is None):
        if "RF" not in alignment.column_notes:
            raise InputError("the alignment has no #=GC RF line to mark its nodes")
        is_node = np.array([mark not in GAPS for mark in alignment.column_notes["RF"]])
    else:
        is_node = _well_filled(rows, covered, weights, 0.5 if min_residues is None else min_residues)
    check_size(int(is_node.sum()))
    if not is_node.any():
        raise InvalidSequence("no column of the alignment has enough residues to be a node")
    tables = count(rows, covered, is_node, weights, alphabet)
    scale = entropy_scale(tables.matches, alphabet) if pseudocount is None else 1.0
    notes = {ours: alignment.notes[tag].replace(";", "") for tag, ours in _NOTES.items() if tag in alignment.notes}
    node_notes = {"MAP": tuple(map(str, np.flatnonzero(is_node) + 1))}
    matches, transitions = estimate(tables, alphabet, pseudocount, scale)
    if is_masked.any():
        matches[is_masked[is_node]] = frequencies(alphabet)
        node_notes["MM"] = tuple(np.where(is_masked[is_node], "m", "-").tolist())
    return Profile(
        "_".join((name or alignment.notes.get("ID") or "profile").split()),
        alphabet,
        matches,
        transitions,
        notes={**notes, "NSEQ": str(len(rows)), "EFFN": f"{len(rows) * scale:f}"},
        node_notes=node_notes,
    ).calibrated(seed)


def stem(path: Any) -> str:
    """A profile's name, from that of its file."""
    return "profile" if os.fspath(path) == "-" else Path(path).name.split(".")[0] or "profile"


def _encoded(rows: Mapping[str, str], alphabet: Alphabet) -> Integers:
    gaps, encoded = str.maketrans(GAPS + "*", "X" * (len(GAPS) + 1)), []
    for name, row in rows.items():
        with located(f"row {name!r}"):
            encoded.append(alphabet.encode(row.translate(gaps)))
    letters = np.frombuffer("".join(rows.values()).encode(), np.uint8).reshape(len(rows), -1)
    codes = np.where(np.isin(np.arange(256), list(f"{GAPS}*".encode()))[letters], np.uint8(_GAP), encoded)
    return codes[(codes != _GAP).any(1)]


def _covered(is_residue: Any, allows_fragments: bool) -> Any:
    """Where each row says anything, by a residue or by a gap."""
    within = np.logical_or.accumulate(is_residue, 1) & np.logical_or.accumulate(is_residue[:, ::-1], 1)[:, ::-1]
    return within | (is_residue.mean(1, keepdims=True) > _FRAGMENT * allows_fragments)


def _well_filled(rows: Integers, covered: Any, weights: Floats, share: float) -> Any:
    filled = np.einsum("r,rc->c", weights, rows != _GAP)
    is_filled = (filled > 0) & (filled >= (share - 1e-9) * np.einsum("r,rc->c", weights, covered))
    check_size(int(is_filled.sum()))
    return is_filled


def _column_counts(rows: Integers, weights: Floats) -> Floats:
    return np.array([np.bincount(column, weights, _GAP + 1) for column in rows.T], float).reshape(-1, _GAP + 1)


def sequence_weights(rows: Integers, covered: Any, n_symbols: int) -> Floats:
    """Henikoff and Henikoff (1994): each column's weight is shared among its residues, then among their rows."""
    ones = np.ones(len(rows))
    rows = rows[:, _well_filled(rows, covered, ones, 0.5)]
    counts = _column_counts(rows, ones)
    counts[:, n_symbols:] = 0
    shares = np.divide(1, counts * (counts > 0).sum(1, keepdims=True), out=np.zeros_like(counts), where=counts > 0)
    weights = sum((row[column] for row, column in zip(shares, rows.T, strict=True)), 0 * ones)
    weights /= np.maximum((rows < n_symbols).sum(1), 1)
    return weights / weights.mean() if weights.any() else ones


def count(rows: Integers, covered: Any, is_node: Any, weights: Floats, alphabet: Alphabet) -> CountTables:
    columns = np.flatnonzero(is_node)
    # Padded with the begin and end states, which count as matches.
    codes, known = np.pad(rows[:, columns], ((0, 0), (1, 1))), covered[:, [0, *columns, -1]]
    so_far = np.pad(((rows != _GAP) & ~is_node).cumsum(1, np.int32), ((0, 0), (1, 0)))
    inserts = np.diff(so_far[:, [0, *columns, rows.shape[1]]])
    _fill_deletes(rows, np.array([-1, *columns, rows.shape[1]]), codes, known, inserts)
    source, target, known = codes[:, :-1] != _GAP, codes[:, 1:] != _GAP, known[:, :-1] & known[:, 1:]
    direct = inserts == 0
    uses = {
        **{MM: source & target & direct, MD: source & ~target, DM: ~source & target, DD: ~source & ~target},
        **{MI: ~direct, IM: ~direct, II: np.maximum(inserts - 1, 0)},
    }
    transitions = np.column_stack([np.einsum("r,rc->c", weights, uses[link] * known) for link in range(7)])
    by_code = _column_counts(codes[:, 1:-1], weights)[:, : len(meanings(alphabet))]
    by_code[:, len(alphabet)] = 0  # an unknown residue says nothing
    return CountTables(by_code @ meanings(alphabet), transitions)


def _fill_deletes(rows: Integers, columns: Integers, codes: Integers, known: Any, inserts: Integers) -> None:
    """Plan 7 has no step between an insert and a delete, so the nearest inserted residue takes the delete's place."""
    for side in (0, 1):  # a delete before the insert, then one after it
        nodes = slice(side, side + inserts.shape[1])
        for row, node in np.argwhere((inserts > 0) & (codes[:, nodes] == _GAP) & known[:, nodes]).tolist():
            between = rows[row, columns[node] + 1 : columns[node + 1]]
            codes[row, node + side] = between[between != _GAP][-side]
            inserts[row, node] -= 1
