"""The full-sequence scores and E-values of hmmsearch's `--tblout` and `--domtblout` tables."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from hmmreference import profiles as reference

from ...core.errors import InvalidFile
from ...formats.files import FilePath, display_name, reading
from ...formats.records import read_records
from ...models.profile import Profile, read
from ..profiles import judge_corrected, problem_of
from ..report import Finding, Report

_REFERENCE_CELLS = 300_000  # for the rows that pass; a row that does not always goes to the reference
_ROUNDING = 0.1  # bits, of two columns
_SINGLE_PRECISION = 2e-5  # relative, of HMMER's Forward score
_MOST_SHOWN = 5


class _Row(NamedTuple):
    line: int
    target: str
    query: str
    e_value: float
    score: float
    bias: float


def judge(table: FilePath, profile_file: FilePath, fasta: FilePath) -> Report:
    with reading(table) as text:
        rows, n_trials = _read(text)
    profiles, wanted, n_targets = read(profile_file), {row.target for row in rows}, 0
    sequences: dict[str, list[bytes]] = {}
    for record in read_records(Path(fasta), unique=False):
        n_targets += 1
        if record.name in wanted:
            sequences.setdefault(record.name, []).append(record.letters)
    scores, e_values, cells = [], [], 0
    for row in rows:
        named = [each for each in profiles if each.name == row.query]
        if not named or row.target not in sequences:
            missing = f"{row.target!r} is not in {display_name(fasta)}" if named else f"no profile is {row.query!r}"
            raise InvalidFile(f"{display_name(table)}, line {row.line}: {missing}")
        pairs = [(profile, letters) for profile in named for letters in sequences[row.target]]  # names may repeat
        cells += len(named[0]) * len(pairs[0][1])
        scores.append(_best(_score(row, *pair, cells <= _REFERENCE_CELLS) for pair in pairs))
        e_values.append(_best(_e_value(row, profile, n_trials or n_targets) for profile in named))
    findings = (*_summary("score", scores), *_summary("E-value", e_values))
    remark = "Domains, and sequences that the table leaves out, were not judged."
    return Report(findings, "reference" if cells <= _REFERENCE_CELLS else "engine", remark)


def _read(lines: Iterable[str]) -> tuple[list[_Row], float | None]:
    """A row for each hit, and the number of trials if `-Z` set it."""
    rows: dict[tuple[object, ...], _Row] = {}
    n_trials = None
    for number, line in enumerate(lines, 1):
        fields = line.split()
        if line.startswith("# Program:") and fields[2:3] != ["hmmsearch"]:
            raise InvalidFile(f"this table is from {' '.join(fields[2:])}, not hmmsearch")
        if line.startswith("# Option settings:") and (given := re.search(r" -Z ?([\d.eE+]+) ", line)):
            n_trials = float(given[1])
        if not fields or line.startswith("#"):
            continue
        try:
            is_of_domains = len(fields) >= 22 and fields[2].isdecimal() and fields[5].isdecimal() and "." in fields[7]
            query, numbers = (fields[3], fields[6:9]) if is_of_domains else (fields[2], fields[4:7])
            row = _Row(number, fields[0], query, *map(float, numbers))
        except (ValueError, IndexError, TypeError):
            raise InvalidFile(f"line {number} is not a row of hmmsearch's --tblout or --domtblout") from None
        rows.setdefault(row[1:], row)
    if not rows:
        raise InvalidFile("it has no hits to judge")
    return list(rows.values()), n_trials


def _score(row: _Row, profile: Profile, letters: bytes, by_reference: bool) -> Finding:
    """The score and the bias add up to the Forward score, unless the domains alone scored more."""

    def agrees(forward: float) -> bool:
        return abs(row.score + row.bias - forward) <= _ROUNDING + 0.002 + _SINGLE_PRECISION * abs(forward)

    if by_reference or not agrees(forward := profile.score(letters)):
        forward = reference.score(problem_of(profile, letters))
    if agrees(forward):
        return Finding("score", "pass", "")
    if row.score + row.bias < forward and (finding := judge_corrected(profile, letters, row.score, "local", 0.15)):
        return finding
    found = f"{row.score:g} with a bias of {row.bias:g}"
    message = f"Line {row.line}: {row.target!r} scores {found}, but its Forward score is {forward:.2f} bits."
    return Finding("score", "fault", message, "value", found=row.score + row.bias, expected=forward)


def _e_value(row: _Row, profile: Profile, n_trials: float) -> Finding:
    """From the printed score, by the exponential tail in the profile's file."""
    location, slope = (profile.calibration or profile.calibrated().calibration).forward  # type: ignore[union-attr]
    low, high = (n_trials * math.exp(-slope * max(row.score + side - location, 0)) for side in (0.051, -0.051))
    if 0.95 * low <= row.e_value + 1e-300 and row.e_value <= 1.05 * high + 1e-300:  # it has two digits
        return Finding("E-value", "pass", "")
    expected = math.sqrt(low) * math.sqrt(high)
    message = (
        f"Line {row.line}: {row.target!r} has {row.e_value:g}, but among {n_trials:,g} its score gives {expected:.2g}."
    )
    return Finding("E-value", "fault", message, "value", found=row.e_value, expected=expected)


def _best(findings: Iterable[Finding]) -> Finding:
    return max(findings, key=lambda finding: finding.ok)


def _summary(claim: str, findings: list[Finding]) -> list[Finding]:
    if not (wrong := [each for each in findings if not each.ok]):
        return [Finding(claim, "pass", f"All {len(findings):,} agree.")]
    return [*wrong[:_MOST_SHOWN], Finding(claim, "fault", f"{len(wrong):,} of {len(findings):,} are wrong.", "value")]
