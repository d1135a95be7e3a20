"""Results as data frames. pandas loads only when one is asked for."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

if TYPE_CHECKING:
    from pandas import DataFrame

Row = TypeVar("Row")


def frame_of_columns(columns: Mapping[str, Any]) -> "DataFrame":
    import pandas

    return pandas.DataFrame(dict(columns))


def frame_of_rows(rows: Iterable[Any], columns: Sequence[str]) -> "DataFrame":
    """A column for each of these attributes, even if there is no row."""
    rows = list(rows)
    return frame_of_columns({name: [getattr(row, name) for row in rows] for name in columns})


class Rows(list[Row]):
    """A list of results that has `to_frame()`. A subclass names the attributes that become columns."""

    columns: ClassVar[Sequence[str]]

    def to_frame(self) -> "DataFrame":
        """A pandas data frame, with a row for each item."""
        return frame_of_rows(self, self.columns)
