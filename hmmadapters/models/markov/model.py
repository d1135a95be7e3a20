"""The Markov chain that users hold."""

from collections.abc import Iterable
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...api.sampling import sample
from ...core.alphabets import Alphabet
from ...core.arrays import Floats
from ...core.edges import Edges
from ...core.errors import ImpossibleSequence, InputError, InvalidModel, UnsupportedModel, check_amount, check_count
from ...core.labelled import in_order, names_in
from ...core.limits import MAX_TABLE_CELLS
from ...emissions.symbols import SymbolEmissions
from ...spec.model import ModelSpec
from ...spec.sequences import Batch, encode
from ...training.examples import checked_weights
from ...training.learning.families import flat_emissions
from .tables import Rows, Tables, checked_tables, spelled
from .training import estimated
from .walks import Walk


class MarkovChain:
    """A Markov chain of order k over S symbols. It does not change once made.

    Args:
        transitions: P(symbol | the k before it), with k + 1 axes of S: the context, oldest first, then the symbol.
        start: the joint probabilities of the first m symbols, with m axes, for any m up to k. Until it has k symbols
            of context, a sequence otherwise uses the transitions averaged over those that are missing.
        ends: P(the sequence ends | the last k symbols). Each then sums to 1 with its row.
        alphabet: without one, sequences are integers.
    """

    def __init__(
        self,
        transitions: ArrayLike,
        start: ArrayLike | None = None,
        ends: ArrayLike | None = None,
        *,
        alphabet: Alphabet | Iterable[str] | None = None,
    ) -> None:
        if alphabet is None and (labels := names_in([transitions], "columns")) and not labels[0].isdecimal():
            alphabet = labels
        letters = None if alphabet is None else Alphabet.of(alphabet)
        symbols = letters.symbols if letters else names_in([transitions], "columns")
        transitions = in_order(transitions, "columns", symbols, "the transitions")
        transitions, start, ends = (
            in_order(each, "index", symbols, "the chain") for each in (transitions, start, ends)
        )
        self._set(checked_tables(transitions, start, ends, letters), letters, ends is not None)

    def _set(self, tables: Tables, alphabet: Alphabet | None, has_ends: bool) -> None:
        for table in (tables.steps, *tables.openings):
            table.flags.writeable = False
        self._tables, self.alphabet = tables, alphabet
        self._rows = Rows(SymbolEmissions(self.transitions[None], alphabet), has_ends)
        self.order, self.n_symbols = self._rows.order, self._rows.n_symbols

    @classmethod
    def fit(
        cls,
        sequences: Any,
        order: int = 1,
        *,
        alphabet: Alphabet | Iterable[str] | None = None,
        pseudocount: float = 0.0,
        ends: bool = False,
        anchored: bool | None = None,
        weights: Any = None,
    ) -> "MarkovChain":
        """Count a chain from one sequence or many.

        Args:
            alphabet: by default DNA, RNA, PROTEIN, or else the letters that occur.
            ends: whether to learn where sequences end.
            anchored: whether to learn the start from how the sequences begin, as is the default with `ends`.
                Otherwise they are taken to be cut from anywhere, and the start has the frequencies of all their words.
            weights: for each sequence, how many times it counts.
        """
        check_amount("pseudocount", pseudocount)
        flat, batch = flat_emissions(sequences, 1, "symbols", alphabet, order)
        assert isinstance(flat, SymbolEmissions)
        rows, is_anchored = Rows(flat, ends), ends if anchored is None else anchored
        chain = cls.__new__(cls)
        chain._set(
            estimated(rows, batch, checked_weights(weights, batch), pseudocount, is_anchored), flat.alphabet, ends
        )
        return chain

    @property
    def transitions(self) -> Floats:
        return self._tables.steps[..., :-1]

    @property
    def start(self) -> Floats:
        """P(first symbol)."""
        return self._tables.openings[0][:-1]

    @property
    def ends(self) -> Floats | None:
        return self._tables.steps[..., -1] if self._rows.has_ends else None

    def __repr__(self) -> str:
        return f"<MarkovChain of order {self.order} over {self.alphabet or f'{self.n_symbols} symbols'}>"

    def log_likelihood(self, sequences: Any) -> Any:
        """log P(sequence), with its end if the chain has ends. Many sequences give a list."""
        batch = self._read(sequences)
        return batch.as_given(self._scores(batch).tolist())

    def log_odds(self, background: "MarkovChain", sequences: Any) -> Any:
        """log P(sequence | this chain) - log P(sequence | background), in nats. The orders may differ."""
        if not isinstance(background, MarkovChain):
            raise InvalidModel(f"the background must be a MarkovChain, not a {type(background).__name__}")
        if (background.alphabet, background.n_symbols) != (self.alphabet, self.n_symbols):
            raise InvalidModel(f"{self!r} and {background!r} have different symbols; give both the same alphabet")
        batch = self._read(sequences)
        own, other = self._scores(batch), background._scores(batch)
        if (is_void := np.maximum(own, other) == -np.inf).any():
            which = "the sequence" if batch.is_single else f"sequence {is_void.argmax()}"
            message = f"{which} is impossible under both chains, so it has no odds; fit them with a pseudocount"
            raise ImpossibleSequence(message, sequence=int(is_void.argmax()))
        return batch.as_given((own - other).tolist())

    def n_step(self, n: int) -> Floats:
        """P(the symbol n steps on | the context now), shaped as `transitions`: for order 1, their nth power.

        Order 0 is given as order 1. Under an end state, a row sums to the chance of lasting that long.
        """
        check_count("n", n, minimum=0)
        return self._walk.symbols_after(int(n))[self._walk.full].reshape(*self._context_shape, -1)

    def distribution_at(self, position: int) -> Floats:
        """P(symbol) at a position of a sequence, counted from 0. It sums to the chance of reaching that position."""
        check_count("position", position, minimum=0)
        return self._walk.start @ self._walk.symbols_after(int(position))

    def stationary(self) -> Floats:
        """The long-run frequency of each context, with an axis for each of its max(order, 1) symbols.

        Raises:
            UnsupportedModel: if there is more than one such distribution, or none, as under an end state.
        """
        if len(classes := self._closed_classes()) > 1:
            first, second = (
                spelled(np.unravel_index(each[0], self._context_shape), self.alphabet) for each in classes[:2]
            )
            raise UnsupportedModel(
                f"the stationary distribution is not unique: the chain has {len(classes)} closed classes, and never "
                f"passes between {first} and {second}; stationary_distributions() gives one for each"
            )
        return self._walk.stationary(classes[0]).reshape(self._context_shape)

    def stationary_distributions(self) -> list[Floats]:
        """One for each closed class of contexts. Every stationary distribution is a mixture of them."""
        if len(classes := self._closed_classes()) * self.n_symbols ** len(self._context_shape) > MAX_TABLE_CELLS:
            raise UnsupportedModel(f"{len(classes):,} stationary distributions of this size are too many to hold")
        return [self._walk.stationary(members).reshape(self._context_shape) for members in classes]

    def length_distribution(self, max_length: int) -> Floats:
        """P(a sequence has n symbols), for n from 0 to `max_length`."""
        check_count("max_length", max_length, minimum=0)
        if self.ends is None:
            raise UnsupportedModel("a chain without an end state has no length distribution: give or fit its ends")
        return self._walk.lengths(int(max_length))

    def sample(self, length: int | None = None, *, seed: Any = None) -> Any:
        """A sequence. It needs a length unless the chain has ends; given both, it is conditioned on ending there."""
        return sample(self._spec, length, seed=seed).sequence

    def to_spec(self) -> ModelSpec:
        """The same distribution as a hidden Markov model. Its states are contexts, labelled by their last symbol."""
        return self._spec

    @cached_property
    def _spec(self) -> ModelSpec:
        walk, letters = self._walk, self.alphabet.symbols if self.alphabet else list(map(str, range(self.n_symbols)))
        if len(walk.start) * self._rows.n_codes > MAX_TABLE_CELLS:
            raise InputError(f"a state for each of {len(walk.start):,} contexts is more than a ModelSpec can hold")
        gap, moves = " " * any(len(letter) > 1 for letter in letters), walk.moves.tocoo()
        lengths = range(1, len(self._context_shape) + 1)
        return ModelSpec(
            walk.start,
            Edges(moves.row, moves.col, moves.data),
            walk.symbols[:, None] == np.arange(self.n_symbols),
            None if self.ends is None else walk.ends,
            alphabet=self.alphabet,
            state_names=[gap.join(word) for length in lengths for word in product(letters, repeat=length)],
            labels=[letters[symbol] for symbol in walk.symbols],
        )

    @cached_property
    def _walk(self) -> Walk:
        return Walk.of(self._tables)

    @cached_property
    def _logs(self) -> Floats:
        return self._rows.log_probabilities(self._tables)

    @property
    def _context_shape(self) -> tuple[int, ...]:
        return (self.n_symbols,) * max(self.order, 1)

    def _closed_classes(self) -> list[Any]:
        if self.ends is not None:
            raise UnsupportedModel("a chain with an end state has no stationary distribution")
        return self._walk.closed_classes()

    def _read(self, sequences: Any) -> Batch:
        return encode(sequences, self._rows.reader)

    def _scores(self, batch: Batch) -> Floats:
        scores = np.zeros(len(batch))
        for span, rows in self._rows.of(batch):
            scores[span.sequences] += np.add.reduceat(self._logs[rows], span.bounds[:-1])
        return scores
