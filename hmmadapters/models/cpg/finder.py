"""Find islands in sequences and files. Nothing here loads torch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ...adapters import to_spec
from ...core.arrays import Integers
from ...core.errors import ImpossibleSequence, check_count
from ...formats.dna_records import records_of
from ...spec.model import ModelSpec
from . import specs
from .calling import Island, call_islands
from .posterior import island_levels
from .settings import Rule
from .stretches import Stretch, batch_of, in_groups
from .track import Track


def find_islands(sequence: Any, model: Any = None, *, threads: int | None = None, **rule: Any) -> list[Island]:
    """The CpG islands of some DNA, in order. Its reverse complement has the same ones.

    Args:
        sequence: text, bytes, or a Biopython Seq or record; a list of those, or a dict of them by name;
            or the `pathlib.Path` of a FASTA file.
        model: any model over `DNA` with states named or labelled "island". By default, the human one.
        threads: the two strands are decoded at once unless this is 1.
        rule: fields of `Rule`, such as `min_length=500`.
    """
    spec = specs.default() if model is None else to_spec(model)
    return list(scan(records_of(sequence), spec, Rule(**rule), threads=threads))


def scan(
    records: Iterable[tuple[str, Integers]],
    spec: ModelSpec,
    rule: Rule,
    *,
    threads: int | None = None,
    on_track: Sequence[Callable[[Track], None]] = (),
    on_progress: Callable[[str, float], None] = lambda record, bases: None,
) -> Iterator[Island]:
    """Stream the islands of encoded records. `on_progress` hears of each further lot of bases done."""
    specs.check_model(spec)
    if threads is not None:
        check_count("threads", threads)

    def islands_of(group: list[Stretch]) -> list[Island]:
        batch = batch_of([stretch.codes for stretch in group])
        try:
            levels = island_levels(spec, batch, threads, lambda bases: on_progress(group[0].record, bases))
        except ImpossibleSequence as error:
            record = group[error.sequence].record
            raise ImpossibleSequence(
                f"record {record!r} is impossible under this model, on one strand or both"
            ) from None
        track = Track(group, batch, levels)
        for listener in on_track:
            listener(track)
        return list(call_islands(track, rule))

    # map, unlike a for loop, holds no group while it asks for the next.
    for islands in map(islands_of, in_groups(records)):
        yield from islands
