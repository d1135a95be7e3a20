"""Profile HMMs against pyhmmer: agreement, sensitivity, calibration and speed. docs/benchmarks/ has the figures.

Times are CPU seconds on one thread, the best of several, taken in turn. Both sides get encoded targets, and set the
profile up inside the timed call.
"""

import csv
import gzip
import os
import resource
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from pyhmmer import easel, hmmer, plan7

import hmmadapters as ha
from hmmadapters.models import profile as profiles

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data") / "profiles"
AMINO = easel.Alphabet.amino()
PFAM = ("RRM_1", "fn3", "globins4", "Pkinase")
FILES = {
    "E. coli": "escherichia_coli_k12.faa.gz",
    "fly": "fly_chr2R.faa.gz",
    "globins": "globins45.fa",
    "homologs": "balifam_homologs.faa.gz",
}


def both_targets(name, alphabet=AMINO, ours=ha.PROTEIN):
    with easel.SequenceFile(DATA / name, digital=True, alphabet=alphabet) as file:
        return profiles.Targets.of(DATA / name, ours), file.read_block()


def both_profiles(path):
    with plan7.HMMFile(path) as file:
        return list(zip(profiles.read(path), file, strict=True))


def cpu_seconds():
    """Children count, since pyhmmer has a gzip process unpack its files."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def race(label, ours, theirs, repeats=7):
    ours()
    times = np.empty((repeats, 2))
    for row in times:
        for side, work in enumerate((ours, theirs)):
            start = cpu_seconds()
            work()
            row[side] = cpu_seconds() - start
    mine, peer = times.min(0) * 1e3
    print(f"{label:<44}{mine:9.1f}{peer:12.1f}{peer / mine:7.1f}x")


def our_hits(profile, targets, **options):
    return profiles.search(replace(profile), targets[0], threads=1, **options)


def their_hits(hmm, targets, **options):
    return plan7.Pipeline(AMINO, **options).search_hmm(hmm, targets[1]).reported


def their_build(path, seed=42):
    with easel.MSAFile(path, format="afa", digital=True, alphabet=AMINO) as file:
        rows = file.read()
    rows.name = path.stem
    return plan7.Builder(AMINO, seed=seed).build_msa(rows, plan7.Background(AMINO))[0]


def agreement(label, pairs, targets):
    differences, lost, doubtful = [], 0, 0
    for profile, hmm in pairs:
        for each in targets.values():
            ours = {hit.target: hit for hit in our_hits(profile, each)}
            theirs = {hit.name: hit for hit in their_hits(hmm, each)}
            lost += sum(hit.evalue <= 1 and name not in ours for name, hit in theirs.items())
            differences += [abs(hit.score - ours[name].score) for name, hit in theirs.items() if name in ours]
            further = {name for name, hit in ours.items() if hit.e_value <= 1e-3 and name not in theirs}
            if further:  # HMMER's filters dropped these, so ask it again without them
                few = easel.DigitalSequenceBlock(AMINO, [record for record in each[1] if record.name in further])
                again = their_hits(hmm, (None, few), F1=1, F2=1, F3=1, bias_filter=False, Z=len(each[1]))
                theirs |= {hit.name: hit for hit in again}
            strong = (name for name, hit in ours.items() if hit.e_value <= 1e-3)
            doubtful += sum(name not in theirs or theirs[name].evalue > 0.1 for name in strong)
    print(
        f"{label}: {len(differences)} hits, {lost} lost at E <= 1, {doubtful} of ours at 1e-3 above HMMER's 0.1; scores"
        f" within 0.1 bit {np.mean(np.less(differences, 0.1)):.1%}, at most {max(differences):.2f} apart"
    )
    assert lost == doubtful == 0


def stored_hits(pfam, targets):
    worst, count = 0.0, 0
    for name, key in (("fly_chr2R", "fly"), ("globins45", "globins")):
        ours = {(hit.profile, hit.target): hit.score for each, _ in pfam for hit in our_hits(each, targets[key])}
        with (DATA / f"{name}.hmmsearch.tsv").open() as file:
            for row in csv.DictReader(file, delimiter="\t"):
                worst, count = max(worst, abs(ours[row["#profile"], row["target"]] - float(row["score"]))), count + 1
    print(f"stored hmmsearch hits: all {count} found, at most {worst:.2f} bits apart")
    assert worst <= 0.5


def homolog_search(alignments, homologs):
    def quality(found):
        own = sum(name.startswith(family) for family, name in found)
        return own / len(homologs[0]), own / len(found)

    for label, seeds in (
        ("default seed", [(0, 42)]),
        ("mean of 5 other seeds", [(seed, seed) for seed in range(1, 6)]),
    ):
        results = []
        for ours, theirs in seeds:
            built = [(profiles.build(path, seed=ours), their_build(path, theirs)) for path in alignments]
            mine = [
                (hit.profile, hit.target) for each, _ in built for hit in our_hits(each, homologs, max_e_value=1e-3)
            ]
            peer = [(hmm.name, hit.name) for _, hmm in built for hit in their_hits(hmm, homologs, E=1e-3)]
            results.append([*quality(mine), *quality(peer)])
        print("sensitivity, precision ({}): {:.4f}, {:.4f}; pyhmmer {:.4f}, {:.4f}".format(label, *np.mean(results, 0)))


def calibration(targets):
    random = np.random.default_rng(0)
    owners = np.arange(len(targets)).repeat(np.diff(targets.bounds))
    shuffled = replace(targets, codes=targets.codes[np.lexsort([random.random(len(owners)), owners])])
    built = [profiles.build(DATA / f"{name}.sto") for name in PFAM]
    e_values = np.array([hit.e_value for hit in profiles.search(built, shuffled, max_e_value=100, filters=False)])
    counts = ", ".join(f"{(e_values <= limit).sum() / len(built):.1f} at E <= {limit}" for limit in (1, 10, 100))
    print(f"hits a profile in shuffled E. coli proteins, without filters: {counts}")


def speeds(pfam, families, alignments, targets):
    print(f"\n{'':<44}{'ours, ms':>9}{'pyhmmer, ms':>12}")
    for name in ("E. coli", "fly"):
        each = targets[name]
        for pairs in [*([pair] for pair in pfam), families]:
            label = f"{pairs[0][0].name} ({len(pairs[0][0])})" if len(pairs) == 1 else "30 families (22 to 374)"
            race(
                f"search {name}, {label}",
                lambda pairs=pairs, each=each: [our_hits(profile, each) for profile, _ in pairs],
                lambda pairs=pairs, each=each: [their_hits(hmm, each) for _, hmm in pairs],
                repeats=15 if len(pairs) == 1 else 3,
            )
    (kinase, kinase_hmm), packed = pfam[3], DATA / FILES["E. coli"]

    def their_file_search(path):
        with easel.SequenceFile(path, digital=True, alphabet=AMINO) as file:
            their_hits(kinase_hmm, (None, file))

    with tempfile.TemporaryDirectory() as folder:
        (plain := Path(folder, "plain.faa")).write_bytes(gzip.decompress(packed.read_bytes()))
        for kind, path in ((".gz", packed), ("plain", plain)):
            label = f"search E. coli from a {kind} file, Pkinase"
            race(label, partial(our_hits, kinase, [path]), partial(their_file_search, path))
    ((repeat, hmm),) = both_profiles(DATA / "MADE1.hmm")
    dna = both_targets("dna_target.fa.gz", hmm.alphabet, ha.DNA)
    long_targets = plan7.LongTargetsPipeline
    race(
        "search 330 kb of DNA",
        lambda: our_hits(repeat, dna),
        lambda: long_targets(hmm.alphabet).search_hmm(hmm, dna[1]),
    )
    race(
        "build 30 families",
        lambda: list(map(profiles.build, alignments)),
        lambda: list(map(their_build, alignments)),
        2,
    )
    (globin, hmm), (ours, theirs) = pfam[2], targets["globins"]
    race(
        "align 45 globins",
        lambda: profiles.align(replace(globin), ours, threads=1),
        lambda: hmmer.hmmalign(hmm, theirs, cpus=1),
    )


def main():
    targets = {name: both_targets(file) for name, file in FILES.items()}
    pfam = [both_profiles(DATA / f"{name}.hmm")[0] for name in PFAM]
    alignments = sorted((DATA / "balifam").glob("*.afa"))
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "families.hmm")).open("wb") as file:
            for alignment in alignments:
                their_build(alignment).write(file)
        families = both_profiles(path)
    stored_hits(pfam, targets)
    agreement("HMMER's 4 profiles", pfam, targets)
    agreement("30 built by pyhmmer", families, targets)
    homolog_search(alignments, targets["homologs"])
    calibration(targets["E. coli"][0])
    speeds(pfam, families, alignments, targets)


if __name__ == "__main__":
    main()
