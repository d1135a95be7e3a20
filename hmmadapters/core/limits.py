"""The largest models that are accepted, as docs/reference/limits.md lists them. Each is checked before allocating."""

from .errors import InvalidModel

MAX_STATES = 10_000_000
MAX_ARRAY_CELLS = 1 << 28  # 2 GB, in any one array of parameters: a matrix of 16,384 states
MAX_TABLE_CELLS = 1 << 27  # 1 GB of symbol emissions; DNA of order 8 with 100 states fits
MAX_ORDER = 30  # NumPy limits an array's axes
MAX_SYMBOLS = 1 << 20


def check_array_size(n_cells: int, what: str) -> None:
    if n_cells > MAX_ARRAY_CELLS:
        raise InvalidModel(f"{what} would be {n_cells:,} numbers; the limit is {MAX_ARRAY_CELLS:,}")
