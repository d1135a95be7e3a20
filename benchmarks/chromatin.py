"""Learn 10 chromatin states from ChromHMM's sample data, beside ChromHMM. Times are CPU seconds, on one thread."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hmmadapters.models import chromatin

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data") / "chromatin"
MARKS = DATA / "GM12878_chr11_binary.txt.gz"


def seconds(*command: object) -> float:
    before = os.times()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=[100, 110], metavar=("FIRST", "STOP"))
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    if not MARKS.exists():
        sys.exit(f"skipped: {MARKS} is missing; set HMMADAPTERS_DATA")
    tracks, published = chromatin.read_binarized(MARKS), chromatin.load(DATA / "GM12878_model_10.txt")
    target = published.log_likelihood(tracks)
    assert abs(target - published.training_log_likelihood) < 0.01
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours = [sys.executable, "-m", "hmmadapters", "chromatin", MARKS, "--threads", 1, "-o", folder / "ours.bed"]
        learning = [*ours, "--states", 10, "--save-model", folder / "ours.txt"]
        times = {"learn, command": min(seconds(*learning) for _ in range(3))}
        times["segment, command"] = min(seconds(*ours, "--model", folder / "ours.txt") for _ in range(2))
        scores, each = [], []
        for seed in range(*arguments.seeds):
            began = time.process_time()
            scores.append(chromatin.learn(MARKS, 10, seed=seed, threads=1).training_log_likelihood)
            each.append(time.process_time() - began)
        times["learn, function"] = sorted(each)[len(each) // 2]
        theirs = {}
        if shutil.which("ChromHMM") and not arguments.no_peer:
            (folder / "in").mkdir()
            shutil.copy(MARKS, folder / "in")
            bare = ["-noautoopen", "-nobrowser", "-noenrich", "-noimage"]
            theirs["learn"] = seconds("ChromHMM", "LearnModel", *bare, folder / "in", folder, 10, "hg18")
            theirs["segment"] = seconds("ChromHMM", "MakeSegmentation", folder / "ours.txt", folder / "in", folder)
            assert (folder / "GM12878_10_segments.bed").read_text() == (folder / "ours.bed").read_text()
    print(f"log-likelihood: ChromHMM {target:,.2f}; ours {min(scores):,.2f} to {max(scores):,.2f}")
    print(f"seeds that reach ChromHMM's: {sum(score >= target for score in scores)} of {len(scores)}")
    for job, own in times.items():
        peer = theirs.get(job.split(",")[0])
        print(f"{job:18}{own:6.2f} s" + (f"   ChromHMM {peer:6.2f} s {peer / own:6.1f}x" if peer else ""))


if __name__ == "__main__":
    main()
