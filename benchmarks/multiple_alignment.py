"""`profile.msa` against Clustal Omega and MAFFT L-INS-i, in CPU seconds on one thread.

Usage: python benchmarks/multiple_alignment.py balifam [clustalo] [linsi] | large COUNT [clustalo]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from profiles import DATA, cpu_seconds

import hmmadapters as ha
from hmmadapters.formats.alignments import from_a2m
from hmmadapters.models import profile as profiles
from hmmadapters.models.profile.background import frequencies

PEERS = {
    "clustalo": ["clustalo", "--threads", "1", "-i"],
    "linsi": ["mafft", "--quiet", "--anysymbol", "--localpair", "--maxiterate", "1000"],
}


def aligned_by(name, sequences):
    if name == "ours":
        return profiles.msa(sequences, threads=1)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "in.fa")).write_text("".join(f">{key}\n{text}\n" for key, text in sequences.items()))
        with Path(folder, "out.afa").open("w") as file:
            subprocess.run([*PEERS[name], path], stdout=file, check=True)
        return profiles.read_alignment(Path(folder, "out.afa"))


def letters_of(alignment, names):
    """Each letter's column, and whether it is in upper case."""
    rows = [np.frombuffer(alignment.rows[name].encode(), np.uint8) for name in names]
    columns = [np.flatnonzero(row >= ord("A")) for row in rows]
    return np.concatenate(columns), np.concatenate([row[at] < ord("a") for row, at in zip(rows, columns, strict=True)])


def pairs_by_column(truth, aligned):
    """For each column of ours, its pairs of letters and those that the reference trusts; then all trusted pairs."""
    (true, is_trusted), (found, _) = letters_of(truth, truth.rows), letters_of(aligned, truth.rows)
    made, true, found = np.bincount(found), true[is_trusted], found[is_trusted]
    keys, counts = np.unique(found * truth.width + true, return_counts=True)
    sizes = np.bincount(true)
    return (
        made * (made - 1),
        np.bincount(keys // truth.width, counts * (counts - 1), aligned.width),
        sizes @ (sizes - 1),
    )


def race(truths, peers):
    bare = [{name: text.upper() for name, text in truth.sequences().items()} for truth in truths]
    profiles.msa(dict(list(bare[0].items())[:4]), core=2, threads=1)
    for name in ("ours", *peers):
        start = cpu_seconds()
        results = [aligned_by(name, sequences) for sequences in bare]
        seconds, counts = cpu_seconds() - start, list(map(pairs_by_column, truths, results))
        shares = np.array([right.sum() / total for _, right, total in counts])
        halves = f" (even families {shares[::2].mean():.4f}, odd {shares[1::2].mean():.4f})" if len(truths) > 1 else ""
        print(f"{name}: {shares.mean():.4f}{halves} in {seconds:.2f} s; widest {max(each.width for each in results)}")
        if name == "ours":
            made, right = (np.concatenate([each[part] / each[2] for each in counts]) for part in (0, 1))
            bins = np.digitize(np.concatenate([each.column_confidence for each in results]), [0.25, 0.5, 0.75, 0.9])
            with np.errstate(invalid="ignore"):
                precision = np.bincount(bins, right) / np.bincount(bins, made)
            print("  trusted pairs, at a confidence from 0, 0.25, 0.5, 0.75 and 0.9:", precision.round(2))


def simulated(count, length=200):
    """A family that evolves along a random tree, by BLOSUM62 and with short gaps. Inserts are untrusted."""
    random, background = np.random.default_rng(0), frequencies(ha.PROTEIN)
    changes = profiles.from_sequences("".join(ha.PROTEIN.symbols))[0].matches.cumsum(1)[:, :-1]
    rates, members = random.gamma(2, 0.04, length), [(random.choice(20, length, p=background), np.arange(length))]
    while len(members) < count:
        codes, nodes = members[random.integers(len(members))]
        drawn = (changes[codes] < random.random((len(codes), 1))).sum(1)
        codes, at, size = (
            np.where(random.random(len(codes)) < rates[nodes], drawn, codes),
            random.integers(len(codes)),
            random.geometric(0.4),
        )
        if (draw := random.random()) < 0.2:
            codes, nodes = (
                np.insert(codes, at, random.choice(20, size, p=background)),
                np.insert(nodes, at, [-1] * size),
            )
        elif draw < 0.4:
            codes, nodes = np.delete(codes, slice(at, at + size)), np.delete(nodes, slice(at, at + size))
        members.append((codes, nodes))
    rows = []
    for codes, nodes in members:
        row, last = "", -1
        for letter, node in zip(ha.PROTEIN.decode(codes), nodes.tolist(), strict=True):
            row, last = (row + letter.lower(), last) if node < 0 else (row + "-" * (node - last - 1) + letter, node)
        rows.append(row.ljust(len(row) + length - 1 - last, "-"))
    return from_a2m([f"s{index}" for index in range(count)], rows)


if __name__ == "__main__":
    if sys.argv[1] == "balifam":
        race([profiles.read_alignment(path) for path in sorted((DATA / "balifam").glob("*.afa"))], sys.argv[2:])
    else:
        race([simulated(int(sys.argv[2]))], sys.argv[3:])
