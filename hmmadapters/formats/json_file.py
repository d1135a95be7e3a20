"""JSON as people write it by hand, where a repeated key is a mistake."""

import json
from collections import Counter
from collections.abc import Callable
from typing import Any, TextIO

from ..core.errors import InvalidFile

MAX_CHARACTERS = 1 << 29


def load_json(file: TextIO, what: str, parse_float: Callable[[str], Any] = float) -> Any:
    text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise InvalidFile(f"a {what} holds at most {MAX_CHARACTERS:,} characters")
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_int=_integer, parse_float=parse_float)
    except (json.JSONDecodeError, RecursionError, ArithmeticError) as error:
        raise InvalidFile(f"this is not a {what}: {error}") from None


def _integer(digits: str) -> int | float:
    return int(digits) if len(digits) < 19 else float(digits)  # Python refuses very long integers


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        raise InvalidFile(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return result
