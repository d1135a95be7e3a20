"""Accuracy of the membrane model, and its speed on the proteins of E. coli, beside pyTMHMM if that is installed.

By default the shipped model is scored on membrane/test.3line.gz. With --cross-validate, which takes some minutes,
models are trained on two thirds of train.3line.gz and scored on the rest, and the test file is not read.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hmmadapters.formats.three_line import read_three_line
from hmmadapters.models import membrane
from hmmadapters.models.membrane.proteins import read_proteins

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data")
PROTEOME = DATA / "profiles" / "escherichia_coli_k12.faa.gz"
FOLDS, PEER_PROTEINS = 3, 200


def tmhmm() -> Callable[[str], str] | None:
    """Its Viterbi path alone, which is its quickest use, with the model parsed once."""
    try:
        from pyTMHMM import api
    except ImportError:
        print("pyTMHMM is not installed, so it is left out")
        return None
    model, letters = api.parse(api.DEFAULT_MODEL)[1], str.maketrans("MmIO", "HHio")
    known = str.maketrans("UOXBZJ", "CKADEL")  # it reads only the 20 amino acids
    return lambda sequence: api.predict(sequence.translate(known), model, compute_posterior=False).translate(letters)


def print_accuracy(cross_validate: bool, peer: Callable[[str], str] | None) -> None:
    proteins = read_three_line(DATA / "membrane" / ("train.3line.gz" if cross_validate else "test.3line.gz"))
    ours = [""] * len(proteins)
    for fold in range(FOLDS):
        others = [each for index, each in enumerate(proteins) if index % FOLDS != fold]
        model = membrane.train(others) if cross_validate else None
        found = membrane.predict([each.sequence for each in proteins[fold::FOLDS]], model)
        ours[fold::FOLDS] = [each.labels for each in found]
    calls = {"ours": ours} | ({"pyTMHMM": [peer(each.sequence) for each in proteins]} if peer else {})
    scores = [membrane.accuracy(zip([each.labels for each in proteins], one, strict=True)) for one in calls.values()]
    print(f"{len(proteins):>5,} {'proteins':22}" + "".join(f"{name:>9}" for name in calls))
    for name in scores[0]:
        print(f"{name:28}" + "".join(f"{each[name]:9.3f}" for each in scores))


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The least CPU time of three runs, and the result."""
    times = []
    for _ in range(3):
        began, result = time.process_time(), work()
        times.append(time.process_time() - began)
    return min(times), result


def print_speed(peer: Callable[[str], str] | None) -> None:
    sequences = [each.sequence for each in read_proteins(PROTEOME)]
    seconds, found = timed(lambda: membrane.predict(sequences, threads=1))
    share = sum(bool(each.helices) for each in found) / len(found)
    print(f"\nE. coli: {len(found):,} proteins, {sum(map(len, sequences)):,} residues; {share:.1%} with a helix")
    print(f"predict, one thread      {seconds:6.2f} s of CPU")
    command = [sys.executable, "-m", "hmmadapters", "membrane", str(PROTEOME), "--threads", "1"]
    rows = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()[1:]
    assert [row.split("\t")[-1] for row in rows] == [each.outline for each in found]
    print(f"the command, one thread  {sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]):6.2f} s of CPU")
    if peer:
        some = sequences[:PEER_PROTEINS]
        theirs, paths = timed(lambda: list(map(peer, some)))
        seconds, found = timed(lambda: membrane.predict(some, threads=1))
        agreed = sum(bool(each.helices) == ("H" in path) for each, path in zip(found, paths, strict=True)) / len(some)
        print(f"{len(some)} of them: {seconds:.3f} s, pyTMHMM {theirs:.3f} s, {theirs / seconds:.0f}x")
        print(f"the two agree on whether there is a helix in {agreed:.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cross-validate", action="store_true")
    arguments, other = parser.parse_args(), tmhmm()
    print_accuracy(arguments.cross_validate, other)
    print_speed(other)
