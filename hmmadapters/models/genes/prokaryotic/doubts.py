"""Reasons to distrust prokaryotic calls: DNA that looks eukaryotic, and translation tables that are unclear."""

import warnings
from itertools import pairwise

import numpy as np

from ..assembly import Contig
from ..genome import UNKNOWN
from ..results import SURE_OF_TABLE, Gene

_EUKARYOTIC = 6.0  # log-odds


class Doubts:
    """Gathered over the parts of an input."""

    def __init__(self) -> None:
        self.n_bases = self.n_coding = self.n_neighbours = self.n_close = self.n_unclear = 0
        self.unclear: Gene | None = None  # the first gene whose table is

    def add(self, contigs: list[Contig], genes: list[Gene]) -> "Doubts":
        self.n_bases += sum(int(np.count_nonzero(contig.codes < UNKNOWN)) for contig in contigs)
        self.n_coding += sum(gene.parts[0][1] - gene.parts[0][0] for gene in genes)
        neighbours = [(a, b) for a, b in pairwise(genes) if a.record == b.record]
        self.n_neighbours += len(neighbours)
        self.n_close += sum(a.strand == b.strand and -9 < b.parts[0][0] - a.parts[0][1] < 20 for a, b in neighbours)
        unclear = [gene for gene in genes if gene.table_posterior < SURE_OF_TABLE]
        self.n_unclear += len({gene.record for gene in unclear})
        self.unclear = self.unclear or next(iter(unclear), None)
        return self

    @property
    def eukaryotic_signs(self) -> str | None:
        """Eukaryotes have sparse genes and no operons. Prokaryotes that are half pseudogenes still have operons.

        A gene's next neighbour is on its strand and within 20 bases for 13 in 100 or more in prokaryotes, and for 4 in
        100 of the calls in eukaryotes.
        """
        log_odds = self.n_close * np.log(0.04 / 0.13) + (self.n_neighbours - self.n_close) * np.log(0.96 / 0.87)
        log_odds += max(0.45 * self.n_bases - self.n_coding, 0) / 1000
        if self.n_coding >= 0.8 * self.n_bases or log_odds < _EUKARYOTIC:
            return None
        return (
            f"genes would cover {self.n_coding / self.n_bases:.0%} of it, and {self.n_close:,} of "
            f"{self.n_neighbours:,} neighbours lie as in operons"
        )

    def warn_of_tables(self) -> None:
        if gene := self.unclear:
            warnings.warn(
                f"the translation table is in doubt for {self.n_unclear:,} of the records, such as {gene.record!r} "
                f"(table {gene.table}, posterior {gene.table_posterior:.2f}); --table settles it",
                stacklevel=2,
            )
