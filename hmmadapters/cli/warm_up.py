"""Small made-up jobs that reach the kernels of real ones, for `hmmadapters compile`."""

import itertools
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

import hmmadapters as ha

from ..core.errors import InputError

_AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
_LONG = 300_000  # positions: enough for k-mer lookup, lane chunks and thread chunks


def _letters(alphabet: Iterable[str], length: int, seed: int = 0) -> str:
    return "".join(np.random.default_rng(seed).choice(list(alphabet), length))


def _fasta(sequences: Iterable[str]) -> str:
    return "".join(f">s{number}\n{each}\n" for number, each in enumerate(sequences))


def _family(count: int) -> list[str]:
    """Proteins that differ from their ancestor in a fifth of their residues."""
    ancestor = _letters(_AMINO_ACIDS, 80)
    others = (_letters(_AMINO_ACIDS + " " * 80, 80, seed + 1) for seed in range(count))
    return ["".join(old if new == " " else new for old, new in zip(ancestor, each, strict=True)) for each in others]


def _bacterium() -> str:
    codons = ["GCG", "GAA", "CTG", "AAA", "GGC", "ATT", "CGT", "ACC", "GAT", "TTA", "CAG", "CCG"]
    genes = (f"{_letters('ACGT', 80, seed)}AGGAGGTTATCCATG{_letters(codons, 300, seed)}TAA" for seed in range(150))
    return _fasta(["".join(genes)])


def _marks() -> str:
    rows = np.random.default_rng(0).random((20_000, 4)) < np.repeat(np.tile([0.02, 0.6], 100), 100)[:, None]
    return "cell\tchr1\na\tb\tc\td\n" + "".join("\t".join(map(str, row)) + "\n" for row in rows.astype(int).tolist())


_INPUTS: dict[str, Callable[[], str]] = {
    "long.fa": lambda: _fasta([_letters("ACGT", _LONG), _letters("ACGT", 500)]),
    "reads.fa": lambda: _fasta(
        _letters("ACGT", 40, seed) + "TGACGTCA" + _letters("ACGT", 9, seed) for seed in range(60)
    ),
    "sites.fa": lambda: _fasta("TGACGTCA" + _letters("ACGT", 2, seed) for seed in range(20)),
    "variants.vcf": lambda: "#CHROM\ns0\t1\t.\tT\tA\t.\t.\t.\n",
    "bacterium.fa": _bacterium,
    "family.faa": lambda: _fasta(_family(6)),
    "proteins.faa": lambda: _fasta([*_family(40), "".join(_family(3)), _letters(_AMINO_ACIDS, 3000)]),
    "marks.txt": _marks,
    "bins.psmcfa": lambda: _fasta([_letters("T" * 15 + "K", 50_000)]),
}
COMMAND_LINES = {
    "verbs": [""],  # this module itself
    "cpg": ["cpg long.fa", "cpg reads.fa"],
    "genes": [
        "genes bacterium.fa --prokaryote",
        "genes bacterium.fa --model general",
        "genes bacterium.fa --model human",
    ],
    "motif": [
        "motif build sites.fa -o site.json",
        "motif scan site.json long.fa",
        "motif call site.json long.fa",
        "motif discover reads.fa --width 8",
        "motif discover reads.fa -n 1",
        "motif variants site.json sites.fa variants.vcf",
    ],
    "profile": [
        "profile build family.faa -o family.hmm",
        "profile search family.hmm proteins.faa",
        "profile align family.hmm family.faa",
        "profile msa family.faa --core 2",
    ],
    "pair": ["pair family.faa", "pair family.faa --mode semi-global"],
    "membrane": ["membrane proteins.faa"],
    "chromatin": ["chromatin marks.txt --states 5 --iterations 3"],
    "psmc": ["psmc bins.psmcfa --iterations 1 --decode"],
}
AREAS = list(COMMAND_LINES)


def warm_up(area: str, settings: dict[str, str]) -> None:
    """Run an area's jobs in a temporary folder. Each is a process, since Numba reads its `settings` only once."""
    with tempfile.TemporaryDirectory() as folder:
        for command in COMMAND_LINES[area]:
            words = [str(Path(folder, word)) if "." in word else word for word in command.split()]
            for name in _INPUTS.keys() & command.split():
                Path(folder, name).write_text(_INPUTS[name]())
            arguments = ["-m", "hmmadapters", *words] if words else ["-m", __name__]
            done = subprocess.run(
                [sys.executable, *arguments], env=os.environ | settings, capture_output=True, text=True
            )
            if done.returncode:
                raise InputError(f"the job for {area} failed: {done.stderr.strip()}")


def run_verbs(sizes: Iterable[int] = (2, 3, 4, 8, 12, 32)) -> None:
    """The four algorithms, for symbols and Gaussians. Each number of states stands for a layout."""
    rng = np.random.default_rng(0)
    for n_states, n_features in itertools.product(sizes, (0, 1, 2)):
        transitions = 0.9 * np.eye(n_states) + 0.1 * rng.dirichlet(np.ones(n_states), n_states)
        means = np.linspace(0, 4, n_states)[:, None].repeat(n_features, 1)
        emissions: Any = rng.dirichlet(np.full(4, 3.0), n_states)
        if n_features:
            emissions = ha.GaussianEmissions(means, np.ones_like(means))
        spec = ha.ModelSpec(np.full(n_states, 1 / n_states), transitions, emissions)
        for length in (5, 1000, _LONG if n_states <= 4 else 20_000):
            sequence = ha.sample(spec, length, seed=rng).sequence
            for verb in (ha.log_likelihood, ha.viterbi, ha.posteriors):
                verb(spec, sequence)
            with warnings.catch_warnings(action="ignore"):
                ha.baum_welch(spec, sequence, max_iter=1)


if __name__ == "__main__":
    run_verbs()
