"""Train a model on an annotated genome: an island state counted from the annotation, beside a learned background."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...api.conversion import accelerate
from ...core.alphabets import DNA
from ...core.arrays import Floats, Integers
from ...core.errors import InputError
from ...core.progress import Progress, reporting
from ...formats.bed import Interval, field_text
from ...formats.intervals import check_end, match_names, read_intervals
from ...formats.records import read_encoded
from ...spec.model import ModelSpec
from ...training.baum_welch import BaumWelch
from ...training.examples import Examples
from ...training.markov import conditionals, count_words
from ..streaming import check_threads
from .model import GENOME, ISLAND
from .posterior import batch_of, both_strands, contigs_of
from .prediction import C, G, cpg_positions, dense_parts
from .settings import Rule, Training

_PRIOR_WEIGHT = 100.0  # of a shorter context, in bases; cross-validation is flat from 30 to 1000
_DECOY_LENGTH, _DECOY_FLANK = 100, 50
_DECOY_SPACING = Rule.cpg_spacing
_ORDINARY_PER_DECOY = 4  # in bases; chosen by cross-validation
_MIN_ORDINARY = 400_000  # enough for the contexts of order 5, where decoys are rare
_WINDOW = 200  # states start from windows of this length, and with about this mean stay

# These repeats are islands by any textbook's definition, but annotations mask them, so the background would win them.
_PURE_REPEATS = ("CG", "CCGG")
_REPEAT_COPIES_PER_BASE = 0.002
PIECE_LENGTH = 20_000  # long beside a repeat, short enough to sample a genome evenly


class Annotated(NamedTuple):
    """An annotated genome, cut into examples of islands and of background."""

    islands: list[Integers]
    background: list[Integers]  # an even sample
    background_length: int  # before sampling


def train(
    sequences: Any,
    islands: Any,
    *,
    threads: int | None = None,
    progress: Progress = False,
    as_spec: bool = False,
    **settings: Any,
) -> Any:
    """A model like the default, trained on both strands of your own genome. Nothing is random.

    Args:
        sequences: as for `find_islands`.
        islands: the path of a BED file, or (record, start, end) rows. All other sequence counts as background.
        as_spec: return a ModelSpec, without loading torch.
        settings: fields of `Training`, such as `order=3`. As elsewhere, `max_iter` may stand for `iterations`.
    """
    if "max_iter" in settings:
        settings["iterations"] = settings.pop("max_iter")
    chosen = Training(**settings)
    check_threads(threads)
    examples = gather_examples(read_encoded(sequences), read_intervals(islands), chosen.max_background)
    spec = _with_island_state(_background(examples.background, chosen, threads, progress), examples, chosen.order)
    return spec if as_spec else accelerate(spec)


def _background(pieces: list[Integers], settings: Training, threads: int | None, progress: Progress) -> ModelSpec:
    """The background states, learned without labels from the sequence outside the islands.

    Maximum likelihood on a fair sample would spend the states on the bulk of the genome, which nobody mistakes for
    an island. So the sample is enriched in decoys: parts that are dense in CpG and yet not annotated, such as Alus.
    """
    n_states = settings.background_states
    decoys = [decoy for piece in pieces for decoy in _decoys(piece)]
    wanted = max(_ORDINARY_PER_DECOY * sum(map(len, decoys)), _MIN_ORDINARY)
    ordinary = both_strands(pieces[:: max(sum(map(len, pieces)) // wanted, 1)])
    decoys = both_strands(decoys)
    seeds = [*_by_gc(ordinary, n_states - 1), decoys] if decoys and n_states > 1 else _by_gc(ordinary, n_states)
    seed = ModelSpec(
        np.full(n_states, 1 / n_states),
        np.eye(n_states) * (1 - 1 / _WINDOW) + 1 / (_WINDOW * n_states),
        [_markov_chain(examples, settings.order) for examples in seeds],
        alphabet=DNA,
    )
    examples = Examples(seed, batch_of(ordinary + decoys), threads=threads)
    with reporting(progress) as report:
        return BaumWelch(seed, examples, pseudocount=1.0).fit(settings.iterations, settings.tol, report).model


def _decoys(piece: Integers) -> list[Integers]:
    parts = dense_parts(cpg_positions(piece), _DECOY_SPACING, _DECOY_LENGTH)
    return [piece[max(start - _DECOY_FLANK, 0) : end + _DECOY_FLANK] for start, end in parts]


def _by_gc(pieces: list[Integers], n_groups: int) -> list[list[Integers]]:
    """Windows of the pieces, in equal groups of rising GC content."""
    codes = np.concatenate(pieces)
    windows = codes[: len(codes) // _WINDOW * _WINDOW].reshape(-1, _WINDOW)
    if len(windows) < 2 * n_groups:  # each base is here twice, once for each strand
        raise InputError(f"training needs at least {_WINDOW * n_groups:,} bases outside the islands")
    gc = ((windows == C) | (windows == G)).mean(-1)
    return [list(windows[group]) for group in np.array_split(np.argsort(gc, kind="stable"), n_groups)]


def _with_island_state(background: ModelSpec, examples: Annotated, order: int) -> ModelSpec:
    n_islands, island_length = len(examples.islands), sum(map(len, examples.islands))
    enter, leave = n_islands / (examples.background_length + n_islands), n_islands / island_length
    island_share, shares = enter / (enter + leave), _long_run_shares(background.transitions)
    transitions = np.block(
        [[(1 - enter) * background.transitions, np.full((len(shares), 1), enter)], [leave * shares, 1 - leave]]
    )
    repeats = [DNA.encode(unit * int(_REPEAT_COPIES_PER_BASE * island_length)) for unit in _PURE_REPEATS]
    island_emissions = _markov_chain(both_strands(examples.islands + repeats), order)
    return ModelSpec(
        np.append((1 - island_share) * shares, island_share),
        transitions,
        [*background.emissions.probabilities, island_emissions],  # type: ignore[attr-defined]
        alphabet=DNA,
        state_names=[*(f"{GENOME} {number}" for number in range(1, len(shares) + 1)), ISLAND],
        labels=[GENOME] * len(shares) + [ISLAND],
    )


def _long_run_shares(transitions: Floats) -> Floats:
    shares = np.linalg.matrix_power(transitions, 1 << 24).mean(0)
    return shares / shares.sum()


def _markov_chain(pieces: list[Integers], order: int) -> Floats:
    """P(base | the `order` bases before it), with an axis for each."""
    return conditionals(count_words(pieces, order + 1), _PRIOR_WEIGHT, _PRIOR_WEIGHT).reshape((4,) * (order + 1))


def gather_examples(
    records: Iterable[tuple[str, Integers]], islands: Sequence[Interval], max_background: int
) -> Annotated:
    """Islands on other records are left out with a warning, so a whole genome's BED suits one chromosome."""
    by_record = _merged(islands)
    if not by_record:
        raise InputError("there are no islands to learn from")
    inside: list[Integers] = []
    background, lengths = _EvenSample(max_background), {}
    for name, codes in records:
        lengths[name], done = len(codes), 0
        for start, end in by_record.get(name) or by_record.get(field_text(name), []):
            check_end(end, name, len(codes))
            background.add(codes[done:start])
            inside += [contig.codes.copy() for contig in contigs_of(name, codes[start:end])]
            done = end
        background.add(codes[done:])
        del codes
    # If much of the genome has no island while some islands have no record, the two files may name one record apart.
    unannotated = sum(length for name, length in lengths.items() if not {name, field_text(name)} & by_record.keys())
    match_names([each.record for each in islands], lengths, subset=unannotated < sum(lengths.values()) / 4)
    if not inside or not background.pieces:
        raise InputError(f"there are no known bases {'outside' if inside else 'inside'} the islands")
    return Annotated(inside, background.pieces, background.length_seen)


class _EvenSample:
    """Every n-th piece of a stream of unknown length, with n doubled whenever they outgrow the limit."""

    def __init__(self, limit: int) -> None:
        self.pieces: list[Integers] = []
        self.length_seen = 0
        self._limit, self._stride, self._n_seen, self._length = limit, 1, 0, 0

    def add(self, codes: Integers) -> None:
        for contig in contigs_of("", codes):
            self.length_seen += len(contig.codes)
            for start in range(0, len(contig.codes), PIECE_LENGTH):
                if self._n_seen % self._stride == 0:
                    self._keep(contig.codes[start : start + PIECE_LENGTH].copy())
                self._n_seen += 1

    def _keep(self, piece: Integers) -> None:
        self.pieces.append(piece)
        self._length += len(piece)
        if self._length > self._limit and len(self.pieces) > 1:
            self.pieces, self._stride = self.pieces[::2], 2 * self._stride
            self._length = sum(map(len, self.pieces))


def _merged(islands: Sequence[Interval]) -> dict[str, list[tuple[int, int]]]:
    by_record: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for name, start, end, _ in sorted(islands):
        merged = by_record[name]
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return by_record
