"""Make the shipped models of spliced genes: python scripts/train_spliced_genes.py [human] [fly] [arabidopsis]

It reads the training files of the reference data (HMMADAPTERS_DATA), and no test file.
"""

import os
import sys
from pathlib import Path

import numpy as np

from hmmadapters.formats.bed import read_bed
from hmmadapters.formats.gff3 import read_gff3
from hmmadapters.formats.records import read_records
from hmmadapters.models import genes
from hmmadapters.models.genes.model import SHIPPED

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data")
# For each species: whether its annotation is complete, and its DNA with the stem of the genes' and repeats' files.
SOURCES = {
    "human": (True, {"human/chr20_train": "human/chr20_train", "cpg/human_train": "human/chrX_train"}),
    "fly": (False, {"eukaryote/fly_train": "eukaryote/fly_train"}),
    "arabidopsis": (True, {"genomes/arabidopsis_train": "genomes/arabidopsis_train"}),
}


def soft_masked(fasta, repeats):
    records = {record.name: bytearray(record.letters) for record in read_records(fasta)}
    for name, start, end, _ in read_bed(repeats) if repeats.exists() else ():
        records[name][start:end] = records[name][start:end].lower()
    return records


def rounded(value):
    """To five significant digits, which makes the file a third of the size."""
    if hasattr(value, "_fields"):
        return type(value)(*map(rounded, value))
    return np.char.mod("%.5g", value).astype(float) if isinstance(value, np.ndarray) else value


if __name__ == "__main__":
    for species in sys.argv[1:] or SOURCES:
        (complete, stems), records, annotation = SOURCES[species], {}, []
        for dna, stem in stems.items():
            records |= soft_masked(DATA / f"{dna}.fa.gz", DATA / f"{stem}.repeats.bed.gz")
            annotation += read_gff3(DATA / f"{stem}.gff3.gz")
        model = genes.train(records, annotation, complete=complete)
        genes.save(rounded(model), SHIPPED[species])
        print(f"{species}: {model}")
