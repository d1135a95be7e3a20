"""Binarize simulated reads beside ChromHMM, and check that the bits agree. Times are CPU seconds of the commands."""

import argparse
import filecmp
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from chromatin import seconds

from hmmadapters.formats.bed import bed_lines

SIZES = {"chr1": 249_000_000, "chr2": 243_000_000, "chr10": 135_000_000}
MARKS = ("H3K4me3", "H3K27ac", "H3K36me3")


def write_reads(stem: Path, n_reads: int, seed: int) -> None:
    """Sorted reads of 36 bases, a fifth of them in peaks: all as BED, and a fifth as BAM."""
    import pysam

    rng = np.random.default_rng(seed)
    header = {"reference_names": list(SIZES), "reference_lengths": list(SIZES.values())}
    with stem.with_suffix(".bed").open("w") as bed, pysam.AlignmentFile(f"{stem}.bam", "wb", **header) as bam:
        for name, size in SIZES.items():
            count = n_reads // len(SIZES)
            peaks = rng.choice(rng.integers(1000, size - 1000, 3000), count) + rng.integers(-400, 400, count)
            starts = np.sort(np.where(rng.random(count) < 0.2, peaks, rng.integers(0, size - 36, count)))
            strands = rng.choice(["+", "-"], count)
            bed.writelines(bed_lines(name, starts, starts + 36, "N", 1, strands))
            for start, strand in zip(starts[::5].tolist(), strands[::5].tolist(), strict=True):
                line = f"r\t{16 * (strand == '-')}\t{name}\t{start + 1}\t30\t36M\t*\t0\t0\t{'ACGT' * 9}\t{'I' * 36}"
                bam.write(pysam.AlignedSegment.fromstring(line, bam.header))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reads", type=int, default=3_000_000, help="in each of the four BED files")
    n_reads = parser.parse_args().reads
    if not shutil.which("ChromHMM"):
        sys.exit("skipped: ChromHMM is not installed")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (sizes := folder / "sizes").write_text("".join(f"{each}\t{size}\n" for each, size in SIZES.items()))
        for seed, mark in enumerate([*MARKS, "control"]):
            write_reads(folder / mark, n_reads, seed)
        for kind, has_control in (("bed", False), ("bed", True), ("bam", True)):
            control = f"\tcontrol.{kind}" * has_control
            (table := folder / "table").write_text("".join(f"cell\t{each}\t{each}.{kind}{control}\n" for each in MARKS))
            command = [sys.executable, "-m", "hmmadapters", "chromatin", table, "--chrom-sizes", sizes, "--threads", 1]
            ours = seconds(*command, "--save-binarized", folder / "ours")
            theirs = seconds("ChromHMM", f"Binarize{kind.title()}", sizes, folder, table, folder / "theirs")
            names = [f"cell_{each}_binary.txt" for each in SIZES]
            assert filecmp.cmpfiles(folder / "ours", folder / "theirs", names, shallow=False)[0] == names
            print(f"{kind}, control {has_control}: ours {ours:.1f} s, ChromHMM {theirs:.1f} s, {theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
