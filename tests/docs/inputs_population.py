"""Inputs for the guides to chromatin states and population history."""

from pathlib import Path

import numpy as np

import hmmadapters as ha
from hmmadapters.formats.bed import bed_lines
from hmmadapters.models import psmc
from tests.docs.inputs import text

LENGTH, GENES = 1_000_000, np.arange(20_000, 1_000_000, 50_000)


def marks(path):
    """Each gene has one mark on its first 2 kb, and another on the next 10 kb."""
    rng = np.random.default_rng(0)
    for name, first, width in (("H3K4me3", 0, 2000), ("H3K36me3", 2000, 10_000), ("input", 0, 0)):
        enriched = rng.choice(GENES, 2 * width) + first + rng.integers(0, width + 1, 2 * width)
        starts = np.sort(np.r_[enriched, rng.integers(0, LENGTH - 36, 5000)])
        lines = bed_lines("chr1", starts, starts + 36, "read", 1, rng.choice(["+", "-"], len(starts)))
        Path(f"{name}.bed").write_text("".join(lines))
    path.write_text("".join(f"liver\t{name}\t{name}.bed\tinput.bed\n" for name in ("H3K4me3", "H3K36me3")))


def variants():
    constant = psmc.Parameters(0.05, 0.01, np.array([0, 0.2, 0.5, 1, 2, 4]), np.ones(6))
    bins = ha.sample(constant.spec(), LENGTH // 100, seed=0).sequence
    lines = (f"chr1\t{100 * at + 50}\t.\tA\tG\t60\tPASS\t.\tGT\t0/1\n" for at, kind in enumerate(bins) if kind == "K")
    return "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tsample\n" + "".join(lines)


INPUTS = {
    "marks.tsv": marks,
    "chrom.sizes": text(lambda: f"chr1\t{LENGTH}\n"),
    "tss.bed": text(lambda: "".join(bed_lines("chr1", GENES + 200, GENES + 201))),
    "calls.vcf": text(variants),
    "callable.bed": text(lambda: f"chr1\t0\t{LENGTH}\n"),
}
