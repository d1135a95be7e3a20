"""Find islands in sequences and files. Nothing here loads torch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ...adapters import to_spec
from ...core.arrays import Integers
from ...core.errors import ImpossibleSequence, check_count
from ...core.progress import Progress, Report, no_report, reporting
from ...formats.records import read_encoded
from ...spec.model import ModelSpec
from .calling import Island, Islands, call_islands
from .contigs import Contig, batch_of, in_groups
from .model import check_model, default_spec
from .posterior import Track, island_levels
from .settings import Rule


def find_islands(
    sequence: Any, model: Any = None, *, threads: int | None = None, progress: Progress = False, **rule: Any
) -> Islands:
    """The CpG islands of some DNA, in order. Its reverse complement has the same ones.

    Args:
        sequence: text, bytes, or a Biopython Seq or record; a list of those, or a dict of them by name;
            or the `pathlib.Path` of a FASTA file.
        model: any model over `DNA` with states named or labelled "island". By default, the human one.
        threads: the two strands are decoded at once unless this is 1.
        rule: fields of `Rule`, such as `min_length=500`.
    """
    spec = default_spec() if model is None else to_spec(model)
    with reporting(progress) as report:
        return Islands(scan(read_encoded(sequence), spec, Rule(**rule), threads=threads, report=report))


def scan(
    records: Iterable[tuple[str, Integers]],
    spec: ModelSpec,
    rule: Rule,
    *,
    threads: int | None = None,
    on_track: Sequence[Callable[[Track], None]] = (),
    report: Report = no_report,
) -> Iterator[Island]:
    """Stream the islands of encoded records. Each of `on_track` is given the posteriors as they are made."""
    check_model(spec)
    if threads is not None:
        check_count("threads", threads)

    done = 0.0

    def advance(bases: float) -> None:
        nonlocal done
        done += bases
        report("Finding islands", int(done), None)

    def islands_of(group: list[Contig]) -> list[Island]:
        batch = batch_of([contig.codes for contig in group])
        try:
            levels = island_levels(spec, batch, threads, advance)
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
