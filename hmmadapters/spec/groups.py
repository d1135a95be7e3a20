"""Many sequences in one container: a frame with a column of names, a groupby, a dict, or values with lengths."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Integers, bounds_of
from ..core.errors import InvalidSequence
from .containers import is_frame, plain


@dataclass(frozen=True)
class Groups:
    """Sequences that are not split apart: number i is `rows[bounds[i]:bounds[i + 1]]`."""

    rows: Any  # a frame, a series, an array or text. Without bounds, a list with an item for each sequence.
    bounds: Integers | None
    names: list[Any] | None = None
    keys: tuple[Any, ...] = ()  # the columns that the names came from, which are not features


def grouped(sequences: Any, by: Any = None, lengths: Any = None, columns: Collection[str] | None = None) -> Any:
    """`Groups` for the containers above and for a list of like frames. Anything else is returned as it is.

    Args:
        by: a frame's column, or several, or a name for each row. Sequences are in the order of their first rows.
        lengths: of sequences that lie end to end.
        columns: a dict that has all of these keys is a frame's columns, and not named sequences.
    """
    if by is None and lengths is None and isinstance(sequences, str | np.ndarray | Groups):
        return sequences
    if isinstance(sequences, Mapping) and (by is not None or (columns and set(columns) <= sequences.keys())):
        import pandas

        sequences = pandas.DataFrame(dict(sequences))
    if by is not None and lengths is not None:
        raise InvalidSequence("give `by` or `lengths`, not both")
    if lengths is not None:
        return _with_lengths(sequences, lengths)
    if by is not None:
        return _by(sequences, by)
    if hasattr(sequences, "ngroup"):
        return _of_groupby(sequences)
    if isinstance(sequences, Mapping):
        items = list(sequences.values())
        return _of_frames(items, list(sequences)) or Groups(items, None, list(sequences))
    return (isinstance(sequences, list | tuple) and _of_frames(sequences, None)) or sequences


def rows_of(sequences: Any) -> Any:
    """The one frame that holds the positions of what `grouped` returned, in order; None if they have no columns."""
    rows = sequences.rows if isinstance(sequences, Groups) else sequences
    return rows if is_frame(rows) else None


def features_of(sequences: Any, ignore: Collection[Any] = ()) -> Any:
    """The positions of what `grouped` returned, without the columns that name sequences or are to be ignored."""
    rows, keys = (sequences.rows, sequences.keys) if isinstance(sequences, Groups) else (sequences, ())
    if is_frame(rows) and (keys or ignore):
        return rows[[each for each in rows.columns if each not in keys and each not in ignore]]
    return rows


def _with_lengths(values: Any, lengths: Any) -> Groups:
    counts = plain(lengths)
    if (
        not isinstance(counts, np.ndarray)
        or counts.ndim != 1
        or counts.dtype.kind not in "iu"
        or counts.min(initial=1) < 1
    ):
        raise InvalidSequence("lengths must be whole numbers of at least 1, one for each sequence")
    return Groups(values, bounds_of(counts))


def _by(rows: Any, by: Any) -> Groups:
    import pandas

    if not hasattr(rows, "groupby") and isinstance(by, str):
        raise InvalidSequence(f"by={by!r} names a column, but this {type(rows).__name__} is not a pandas data frame")
    if not hasattr(rows, "groupby"):
        rows, by = pandas.DataFrame(np.ma.filled(plain(rows), np.nan)), np.asarray(by)
    if isinstance(by, str) and by in getattr(rows, "columns", ()):
        codes, names = pandas.factorize(rows[by])  # a tenth of the time of a groupby, where the groups are many
        return _gathered(rows, codes, names.tolist(), (by,))
    try:
        return _of_groupby(rows.groupby(by, sort=False, observed=True))
    except (KeyError, ValueError):
        columns = list(getattr(rows, "columns", ()))
        raise InvalidSequence(
            f"`by` is {by!r:.60}: give one of the columns {columns}, or a name for each row"
        ) from None


def _of_groupby(groupby: Any) -> Groups:
    numbers, members = groupby.ngroup().fillna(-1).to_numpy(np.int64), groupby.indices
    names = sorted(members, key=lambda name: numbers[members[name][0]])
    keys = groupby.keys if isinstance(groupby.keys, list) else [groupby.keys]
    rows = groupby.head(len(numbers))  # all the rows, with any selection of columns
    if is_frame(rows):  # as in frame.groupby(frame["id"])
        keys = [key.name if hasattr(key, "iloc") and key.equals(rows.get(key.name)) else key for key in keys]
    return _gathered(rows, numbers, names, tuple(key for key in keys if isinstance(key, str | int)))


def _gathered(rows: Any, numbers: Integers, names: list[Any], keys: tuple[Any, ...]) -> Groups:
    if not len(numbers) or numbers.min() < 0:
        raise InvalidSequence(f"row {numbers.argmin()} has no sequence name" if len(numbers) else "there are no rows")
    if (np.diff(numbers) < 0).any():
        rows = rows.take(np.argsort(numbers, kind="stable"))
    counts = np.bincount(numbers)
    return Groups(rows, bounds_of(counts[counts > 0]), names, keys)


def _of_frames(items: Any, names: list[Any] | None) -> Groups | None:
    if not items or not all(hasattr(each, "iloc") and is_frame(each) and len(each) for each in items):
        return None
    if any(set(each.columns) != set(items[0].columns) or not each.columns.is_unique for each in items):
        return None
    import pandas

    return Groups(pandas.concat(items), bounds_of(list(map(len, items))), names)
