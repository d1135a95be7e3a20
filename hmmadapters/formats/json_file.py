"""JSON as people write it by hand, where a repeated key is a mistake."""

import json
import os
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TextIO

from ..core.errors import InvalidFile

MAX_CHARACTERS = 1 << 29
TOO_DEEP = "its lists and objects are nested too deeply"
_BLOCK = 1 << 20


def load_json(file: TextIO, what: str, parse_float: Callable[[str], Any] = float) -> Any:
    try:
        return json.loads(
            _text(file, what), object_pairs_hook=_without_repeats, parse_int=_integer, parse_float=parse_float
        )
    except (json.JSONDecodeError, ArithmeticError) as error:
        raise InvalidFile(f"this is not a {what}: {error}") from None
    except RecursionError:
        raise InvalidFile(f"this is not a {what}: {TOO_DEEP}") from None


def load_versioned(file: TextIO, what: str, format: str, newest: int, maker: str | None = None) -> dict[str, Any]:
    """One of our own files, of any version up to the newest. `maker` is the command that writes such a file."""
    document = load_json(file, what)
    if not isinstance(document, dict) or document.get("format") != format:
        hint = "" if maker is None else f"; `hmmadapters {maker}` makes one"
        raise InvalidFile(f'this is not a {what}, whose "format" is {format!r}{hint}')
    if (version := document.get("version")) not in range(1, newest + 1):
        raise InvalidFile(f"this {what} is of version {version!r}, and this release reads up to version {newest}")
    return document


def check_version(format: str, version: int, expected: str, newest: int) -> None:
    if format != expected or not 1 <= version <= newest:
        raise InvalidFile(
            f"this is format {format!r}, version {version}; this release reads {expected!r} up to version {newest}"
        )


def _text(file: TextIO, what: str) -> str:
    """A genome that is given by mistake is refused by its first letter, and a long file by its size if it has one."""
    blocks, size = [file.read(_BLOCK)], 0
    if (head := blocks[0].lstrip()) and head[0] not in "{[":
        raise InvalidFile(f"this is not a {what}: it starts with {head[:30].splitlines()[0]!r}, which is not JSON")
    with suppress(OSError):  # text in memory has no file
        size = os.fstat(file.fileno()).st_size
    while max(size, (len(blocks) - 1) * _BLOCK + len(blocks[-1])) <= MAX_CHARACTERS:
        if len(blocks[-1]) < _BLOCK:
            return "".join(blocks)
        blocks.append(file.read(_BLOCK))
    raise InvalidFile(f"this is too large for a {what}: the limit is {MAX_CHARACTERS:,} characters")


def _integer(digits: str) -> int | float:
    return int(digits) if len(digits) < 19 else float(digits)  # Python refuses very long integers


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        raise InvalidFile(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return result
