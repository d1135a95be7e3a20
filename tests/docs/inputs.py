"""Small made-up files for the examples in the docs, by the names that those use."""

import numpy as np

import hmmadapters as ha
from hmmadapters.formats.fasta import fasta_lines
from hmmadapters.formats.files import writing
from tests.models.dna import PLANTED, planted
from tests.models.genomes import bacterium
from tests.models.proteins import TWO_HELICES, protein

FAMILY = protein(TWO_HELICES[:70])


def text(make):
    def write(path):
        with writing(path) as file:
            file.write(make())

    return write


def fasta(make):
    return text(lambda: "".join(line for record in make().items() for line in fasta_lines(*record)))


def members():
    """A fifth of each one's residues are changed."""
    rng = np.random.default_rng(0)
    changed = (np.where(rng.random(70) < 0.2, rng.choice(ha.PROTEIN.symbols, 70), list(FAMILY)) for _ in range(6))
    return {f"member{number}": "".join(residues) for number, residues in enumerate(changed, 1)}


def stockholm():
    return "# STOCKHOLM 1.0\n" + "".join(f"{name} {row}\n" for name, row in members().items()) + "//\n"


def regions():
    bases = [[0.35, 0.15, 0.15, 0.35], [0.15, 0.35, 0.35, 0.15]]
    steps = [[0.99, 0.01], [0.02, 0.98]]
    return ha.ModelSpec([0.5, 0.5], steps, bases, alphabet=ha.DNA, state_names=["AT-rich", "GC-rich"])


def readings():
    values = np.random.default_rng(0).normal(np.tile(np.repeat([0, 4, 8], 40), 3))
    return "value\n" + "".join(f"{value:.3f}\n" for value in values)


INPUTS = {
    **dict.fromkeys(["genome.fa", "genome.fa.gz"], fasta(lambda: {"chr1": planted(), "chr2": planted(2)})),
    "known.bed": text(lambda: "".join(f"chr{n}\t{start}\t{end}\n" for n in (1, 2) for start, end in PLANTED)),
    "bacterium.fa": fasta(lambda: {"chromosome": bacterium()[0]}),
    "proteins.faa": fasta(lambda: {"relative": "MSTNQ" + FAMILY + "DEKPG", "other": protein("o" * 90, 5)}),
    "family.sto": text(stockholm),
    "members.faa": fasta(members),
    "two.fa": fasta(lambda: {"x": members()["member1"], "y": FAMILY[:30] + FAMILY[34:]}),
    "labels.bed": text(lambda: "sequence1\t0\t50\tAT-rich\nsequence1\t50\t90\tGC-rich\nsequence2\t0\t40\tGC-rich\n"),
    "model.json": lambda path: ha.save(regions(), path),
    "data.fa": fasta(lambda: {f"sequence{n}": ha.sample(regions(), 500, seed=n).sequence for n in (1, 2)}),
    "readings.csv": text(readings),
}
