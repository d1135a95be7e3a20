"""Measure `hmmadapters cpg` as a whole process: peak memory, speed beside EMBOSS, and start-up.

The chromosome is cpg/human_train without its gaps, repeated, so that every base has to be decoded.
"""

import argparse
import gzip
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data") / "cpg"
COMMAND = [sys.executable, "-m", "hmmadapters", "cpg"]
EMBOSS_OPTIONS = ["-window", 100, "-shift", 1, "-minlen", 200, "-minoe", 0.6, "-minpc", 50, "-auto"]
EMBOSS_LENGTH = 10_000_000
LINE = 60


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    cpu_seconds: float


def run(*command: object) -> Cost:
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return Cost(time.perf_counter() - began, gigabytes, usage.ru_utime + usage.ru_stime)


def write_fasta(path: Path, dna: bytes, length: int, n_records: int = 1) -> Path:
    dna = dna[: len(dna) // LINE * LINE]
    with path.open("wb") as file:
        for number in range(1, n_records + 1):
            file.write(b">chr%d\n" % number)
            for start in range(0, length, LINE):
                at = start % len(dna)
                file.write(dna[at : at + min(LINE, length - start)] + b"\n")
    return path


def measure_start_up(folder: Path) -> None:
    tiny = write_fasta(folder / "tiny.fa", b"ACGTT" * 200, 1000)
    run(*COMMAND, tiny)  # compiles, if need be
    pairs = [(run(*COMMAND, tiny), run(sys.executable, "-c", "import pomegranate.hmm")) for _ in range(3)]
    ours, host = (min(costs).seconds for costs in zip(*pairs, strict=True))
    print(f"tiny file: {ours:.2f} s, which is {ours / host:.2f} of the {host:.2f} s of `import pomegranate.hmm`")


def measure_chromosome(folder: Path, length: int) -> None:
    with gzip.open(DATA / "human_train.fa.gz") as file:
        dna = file.read().partition(b"\n")[2].translate(None, b"\nNn")
    emboss_rate = None
    if shutil.which("newcpgreport"):
        part = write_fasta(folder / "part.fa", dna, EMBOSS_LENGTH)
        cost = run("newcpgreport", "-sequence", part, "-outfile", folder / "emboss.txt", *EMBOSS_OPTIONS)
        emboss_rate = cost.seconds / EMBOSS_LENGTH
        print(f"newcpgreport, {EMBOSS_LENGTH / 1e6:g} Mb: {emboss_rate * 1e9:.0f} ns a base")
    else:
        print("skipped the comparison with EMBOSS: newcpgreport is not installed")
    for label, n_records, options in (
        ("all cores", 1, []),
        ("one thread", 1, ["--threads", 1]),
        ("with a bedGraph", 2, ["--bedgraph", folder / "posterior.bedgraph"]),
    ):
        cost = run(*COMMAND, write_fasta(folder / "genome.fa", dna, length, n_records), *options)
        rate = cost.seconds / (length * n_records)
        ratio = "" if emboss_rate is None else f", {emboss_rate / rate:.1f}x EMBOSS"
        print(
            f"{n_records} x {length / 1e6:g} Mb, {label}: {cost.seconds:.1f} s, "
            f"{cost.gigabytes:.2f} GB, {rate * 1e9:.0f} ns a base{ratio}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabases", type=int, default=250, help="the chromosome's length")
    length = parser.parse_args().megabases * 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        measure_start_up(Path(folder))
        if DATA.exists():
            measure_chromosome(Path(folder), length)
        else:
            print(f"skipped the chromosome: {DATA} is missing; set HMMADAPTERS_DATA to the folder of reference data")


if __name__ == "__main__":
    main()
