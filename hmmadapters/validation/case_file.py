"""A model, a sequence and claims about them, as JSON; and claims in files of their own.

docs/reference/claims.md describes the formats.
"""

from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from io import StringIO
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ..core.errors import InvalidFile, InvalidModel
from ..formats.bed import Interval, field_text, parse_bed
from ..formats.data_file import DataFile
from ..formats.fasta import read_one_record
from ..formats.files import FilePath, display_name, reading
from ..formats.intervals import intervals_by_record
from ..formats.json_file import check_version, load_json
from ..formats.model_file import named_alphabet, read_model
from ..spec.model import ModelSpec
from ..spec.results import Segment
from .reading.paths import Segments
from .reading.tables import table_of, words_or_table

FORMAT, VERSION = "hmmadapters-case", 1


Records = str | list[str] | None  # the name of the sequence, or of each, which a BED file must use


class Case(NamedTuple):
    spec: ModelSpec
    sequence: Any
    claims: dict[str, Any]  # by the names that `validate` takes
    options: dict[str, Any]  # likewise
    record: Records = None


class _Fields(msgspec.Struct):
    """Every other key is a claim."""

    format: str = FORMAT
    version: int = VERSION
    model: str | None = None
    start: Any = None
    transitions: Any = None
    emissions: Any = None
    ends: Any = None
    states: list[str] | None = None
    alphabet: str | list[str] | None = None
    sequence: str | None = None
    observations: list[Any] | None = None
    log_emissions: list[Any] | None = None
    fasta: str | None = None
    data: str | None = None
    columns: list[str] | None = None
    by: str | None = None
    record: str | None = None
    precision: str | None = None
    decimals: int | None = None
    model_decimals: int | None = None
    first_state: int | None = None
    n_steps: int | None = None
    pseudocount: Decimal | None = None
    exact: bool = False
    fuzz: Any = None


def read_case(path: FilePath) -> Case:
    """Files that the case names are found from its own folder."""
    folder = Path(path).parent
    with reading(path) as file:
        document = load_json(file, "case file", parse_float=Decimal)  # which remembers the digits printed
        try:
            fields = msgspec.convert(document, _Fields)
        except msgspec.ValidationError as error:
            raise InvalidFile(f"this is not a case file: {error}") from None
        check_version(fields.format, fields.version, FORMAT, VERSION)
        spec = _inline_model(fields) if fields.model is None else read_model(_inside(folder, fields.model))
        record, sequence = _sequence(fields, spec, folder)
        claims = {
            name: _claim(name, value, fields.exact, record, folder)
            for name, value in document.items()
            if name not in _Fields.__struct_fields__
        }
    options = {name: getattr(fields, name) for name in ("decimals", "model_decimals", "first_state", "n_steps")}
    options["precision"] = fields.precision or ("float64" if fields.exact else None)
    options["pseudocount"] = None if fields.pseudocount is None else float(fields.pseudocount)
    return Case(spec, sequence, claims, {name: value for name, value in options.items() if value is not None}, record)


def read_claim(name: str, path: FilePath, record: Records) -> Any:
    """A model from its file; segments from a file named .bed, or a pipe that holds BED; or else words or cells."""
    if name in ("trained", "fitted"):
        return read_model(path)
    is_path, suffixes = name.endswith("path"), [suffix.lower() for suffix in Path(path).suffixes]
    if ".bed" in suffixes and not is_path:
        raise InvalidFile(f"{path}: a BED file can hold a path or a posterior_path, but not {name}")
    with reading(path) as file:
        text = file.read()
        if ".bed" in suffixes or (is_path and not suffixes and _is_bed(text)):
            if not isinstance(record, list):
                return segments_of(text.split("\n"), record)
            return list(
                map(_segments, intervals_by_record(parse_bed(text.split("\n")), dict.fromkeys(record)).values())
            )
        return words_or_table(text) if is_path else table_of(text)


def segments_of(lines: Iterable[str], record: str | None) -> Segments:
    """The intervals of one record, which need not be named if the lines have no other."""
    rows = list(parse_bed(lines))
    records = list(dict.fromkeys(row.record for row in rows))
    wanted = records if record is None else [each for each in (record, field_text(record)) if each in records]
    if len(wanted) > 1 if record is None else records and not wanted:
        advice = "choose one" if record is None else f"none is {record!r}"
        raise InvalidFile(f"it has the records {', '.join(records[:10])}; {advice}")
    return _segments(row for row in rows if row.record in wanted)


def _segments(rows: Iterable[Interval]) -> Segments:
    return Segments(Segment(row.name, row.start, row.end) for row in rows)


def _is_bed(text: str) -> bool:
    """Whether it starts with intervals in order, unlike a table of records, positions and states."""
    try:
        rows = list(parse_bed(islice(StringIO(text[:100_000]), 50)))
    except InvalidFile:
        return False
    neighbours = [(one, other) for one, other in pairwise(rows) if one.record == other.record]
    is_named = bool(neighbours) or any(not row.record.isdecimal() for row in rows)
    return is_named and all(row.start < row.end for row in rows) and all(a.end <= b.start for a, b in neighbours)


def read_data(source: DataFile, record: str | None) -> tuple[Records, Any]:
    """Whatever `decode` reads: all its sequences, or the one that is named."""
    groups = source.read()
    names = list(map(str, groups.names or ()))
    if record is None:
        return (names if len(names) > 1 else names[0] if names and groups.bounds is None else None), groups
    if record not in names:
        raise InvalidFile(f"{display_name(source.path)} has no sequence named {record!r}")
    at = names.index(record)
    if groups.bounds is None:
        return record, groups.rows[at]
    return record, getattr(groups.rows, "iloc", groups.rows)[groups.bounds[at] : groups.bounds[at + 1]]


def _inside(folder: Path, name: str) -> Path:
    if not name or not name.isprintable():
        raise InvalidFile(f"{name!r} is not a file name; in JSON, write a backslash twice")
    return folder / name


def _floats(values: Any, what: str) -> Any:
    """Numbers, "-inf", or fractions such as "1/6"."""

    def number(cell: Any) -> float:
        return float(Fraction(cell) if isinstance(cell, str) and "/" in cell else cell)

    try:
        return None if values is None else np.vectorize(number, [np.float64])(np.array(values, object))
    except (TypeError, ValueError, ArithmeticError):
        raise InvalidFile(f'"{what}" must be numbers, in rows of equal length') from None


def _inline_model(fields: _Fields) -> ModelSpec:
    if None in (fields.start, fields.transitions) or (fields.emissions is None) == (fields.log_emissions is None):
        raise InvalidModel('give "model", a file name; or "start", "transitions", and "emissions" or "log_emissions"')
    start, transitions, emissions, ends = (
        _floats(getattr(fields, name), name) for name in ("start", "transitions", "emissions", "ends")
    )
    alphabet, has_sums = named_alphabet(fields.alphabet), not fields.exact and fields.model_decimals is None
    return ModelSpec(
        start, transitions, emissions, ends, alphabet=alphabet, state_names=fields.states, check_sums=has_sums
    )


def _sequence(fields: _Fields, spec: ModelSpec, folder: Path) -> tuple[Records, Any]:
    sources = fields.sequence, fields.observations, fields.log_emissions, fields.fasta, fields.data
    if sum(each is not None for each in sources) != 1:
        raise InvalidFile('give exactly one of "sequence", "observations", "log_emissions", "fasta" and "data"')
    if fields.data is not None:
        return read_data(
            DataFile.of_model(_inside(folder, fields.data), spec, fields.columns, fields.by), fields.record
        )
    if fields.observations is not None and not spec.emissions.emits_symbols:
        return fields.record, _floats(fields.observations, "observations")
    if fields.fasta is not None:
        return read_one_record(_inside(folder, fields.fasta), fields.record)
    if fields.log_emissions is not None:
        return fields.record, _floats(fields.log_emissions, "log_emissions")
    return fields.record, fields.observations if fields.sequence is None else fields.sequence


def _claim(name: str, value: Any, is_exact: bool, record: Records, folder: Path) -> Any:
    if isinstance(value, dict) and value.keys() == {"file"} and isinstance(value["file"], str):
        return read_claim(name, _inside(folder, value["file"]), record)
    return _unrounded(value) if is_exact else value


def _unrounded(value: Any) -> Any:
    if isinstance(value, list):
        return [_unrounded(each) for each in value]
    if isinstance(value, dict):
        return {key: _unrounded(each) for key, each in value.items()}
    return float(value) if isinstance(value, Decimal) or value in ("inf", "-inf", "nan") else value
