"""HMMER's other jobs against pyhmmer, in CPU seconds on one thread. docs/benchmarks/profiles.md has the figures.

Usage: python benchmarks/profile_jobs.py queries | lengths | crowded PFAM.hmm | pfam PFAM.hmm [PROFILES [GA]]
"""

import random
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyhmmer
from profiles import AMINO, DATA, FILES, both_targets, race
from pyhmmer import easel, plan7

from hmmadapters.models import profile as profiles


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def digital(sequences):
    texts = (easel.TextSequence(name=name, sequence=text) for name, text in sequences.items())
    return easel.DigitalSequenceBlock(AMINO, [text.digitize(AMINO) for text in texts])


def queries():
    """The first sequence of each balifam family against the 3,000 homologs, at E <= 0.001."""
    paths, (ours, theirs) = sorted((DATA / "balifam").glob("*.afa")), both_targets(FILES["homologs"])
    firsts = {path.stem: next(iter(profiles.read_alignment(path).sequences().values())).upper() for path in paths}
    block = digital(firsts)
    peers = {
        1: lambda: list(pyhmmer.phmmer(block, theirs, cpus=1, E=1e-3)),
        3: lambda: [result.hits for result in pyhmmer.jackhmmer(block, theirs, max_iterations=3, cpus=1, E=1e-3)],
    }
    profiles.search(firsts[paths[0].stem], ours, iterations=2, threads=1)
    for rounds, peer in peers.items():
        hits, seconds = timed(lambda n=rounds: profiles.search(firsts, ours, iterations=n, max_e_value=1e-3, threads=1))
        results, peer_seconds = timed(peer)
        mine = [hit.target.startswith(hit.profile) for hit in hits]
        other = [hit.name.startswith(name) for name, each in zip(firsts, results, strict=True) for hit in each.reported]
        print(
            f"{rounds} round(s): {sum(mine)} true hits, precision {np.mean(mine):.4f}, {seconds:.2f} s; pyhmmer "
            f"{sum(other)}, {np.mean(other):.4f}, {peer_seconds:.2f} s; {peer_seconds / seconds:.1f}x"
        )


def lengths():
    """A profile of each length against 20 close matches, alone and among the proteins of E. coli."""
    generator, coli = np.random.default_rng(0), profiles.Targets.of(DATA / FILES["E. coli"])
    others = {
        name: coli.letters[a:b].decode() for name, a, b in zip(coli.names, coli.bounds, coli.bounds[1:], strict=False)
    }

    def relative(codes):
        changed = np.where(generator.random(len(codes)) < 0.3, generator.choice(coli.codes, len(codes)), codes)
        return coli.alphabet.decode(changed.clip(0, 19)[generator.random(len(codes)) > 0.01])

    with tempfile.TemporaryDirectory() as folder:
        for size in (30, 100, 300, 1000, 2000, 4000):
            codes = generator.choice(coli.codes, size).clip(0, 19)
            profiles.write(profiles.build([coli.alphabet.decode(codes)]), path := Path(folder, "p.hmm"))
            (profile,), hmm = profiles.read(path), plan7.HMMFile(path).read()
            matches = {f"m{index}": relative(codes) for index in range(20 if size < 2000 else 5)}
            for label, targets in (("alone", matches), ("in E. coli", matches | others)):
                ours, theirs = profiles.Targets.of(targets), digital(targets)
                race(
                    f"{size} nodes, {len(matches)} matches {label}",
                    lambda profile=profile, ours=ours: profiles.search(replace(profile), ours, threads=1),
                    lambda hmm=hmm, theirs=theirs: plan7.Pipeline(AMINO).search_hmm(hmm, theirs),
                    repeats=5 if size < 1000 else 2,
                )


def crowded(path):
    """How far HMMER's own scores for MFS_1 move with its seed, and how far ours are from their mean."""
    (ours, theirs), hmm = (
        both_targets(FILES["E. coli"]),
        next(each for each in plan7.HMMFile(path) if each.name == "MFS_1"),
    )
    with tempfile.NamedTemporaryFile() as file:
        hmm.write(file.file)
        file.flush()
        found = {hit.target: hit.score for hit in profiles.search(Path(file.name), ours)}
    runs = [
        {hit.name: hit.score for hit in plan7.Pipeline(AMINO, seed=seed).search_hmm(hmm, theirs)}
        for seed in range(1, 9)
    ]
    names = [name for name in found if all(name in run for run in runs)]
    scores = np.array([[run[name] for name in names] for run in runs])
    for label, bits in (
        ("HMMER's range", np.ptp(scores, axis=0)),
        ("ours from its mean", abs([found[name] for name in names] - scores.mean(0))),
    ):
        print(f"{label}, on {len(names)} hits: median, 90% and largest", np.percentile(bits, [50, 90, 100]).round(1))


def pfam(path, count=None, cutoff=None):
    """Pfam against E. coli. Each side's time includes reading the profiles as text."""
    ours, theirs = both_targets(FILES["E. coli"])
    with tempfile.TemporaryDirectory() as folder:
        if count:
            entries = Path(path).read_text().split("\n//\n")[:-1]
            path = Path(folder, "some.hmm")
            path.write_text("".join(f"{entry}\n//\n" for entry in random.Random(1).sample(entries, int(count))))
        profiles.search(profiles.read(DATA / "Pkinase.hmm"), DATA / FILES["fly"], threads=1)
        for label, mine, other in (
            ("gathering cutoffs", {"cutoff": "GA"}, {"bit_cutoffs": "gathering"}),
            ("E <= 10", {}, {}),
        ):
            if cutoff and not mine:
                break
            results, peer_seconds = timed(
                lambda other=other: list(pyhmmer.hmmsearch(plan7.HMMFile(path), theirs, cpus=1, **other))
            )
            expected = {(each.query.name, hit.name): hit.score for each in results for hit in each.reported}
            print(f"{label}: pyhmmer's hmmsearch has {len(expected)} hits, in {peer_seconds:.2f} s")
            for verb in (profiles.search, profiles.scan):
                hits, seconds = timed(lambda verb=verb, mine=mine: verb(Path(path), ours, threads=1, **mine))
                found = {(hit.profile, hit.target): hit.score for hit in hits}
                apart = [abs(score - found[key]) for key, score in expected.items() if key in found]
                print(
                    f"  {verb.__name__}: {seconds:.2f} s, {peer_seconds / seconds:.1f}x; {len(found)} hits, "
                    f"{len(expected) - len(apart)} lost; {np.mean(np.less(apart, 0.1)):.1%} within 0.1 bit, "
                    f"{np.mean(np.less(apart, 1)):.1%} within 1, and at most {max(apart):.1f} apart"
                )


if __name__ == "__main__":
    {"queries": queries, "lengths": lengths, "crowded": crowded, "pfam": pfam}[sys.argv[1]](*sys.argv[2:])
