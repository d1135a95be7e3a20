"""How the frozen test vectors were made. Others' tests depend on them, so a change needs a new `version`.

Run from the repository root: python -m benchmarks.fuzz_vectors hmmadapters/fuzz/vectors.jsonl.xz
"""

import json
import sys
from collections.abc import Iterator

import numpy as np

import hmmreference
from hmmadapters.formats.files import writing
from hmmadapters.fuzz.cases import traps
from hmmadapters.fuzz.cases.sampling import MODEL_KINDS, random_model, random_sequence
from hmmadapters.fuzz.problem import Problem, normalised, plain
from hmmadapters.fuzz.scripts import expected_answer

SHORT = 100  # positions, and states. Larger cases have no posteriors or training, which would be bulky.


def problems(rng: np.random.Generator) -> Iterator[tuple[str, Problem]]:
    sizes = [("dense", 1, 2, 3), ("dense", 3, 2, 1), ("dense", 2, 1, 4), ("dense", 2, 4, 2), ("dense", 9, 20, 12)]
    for kind, n_states, n_symbols, length in [*sizes, *((kind, 4, 3, 12) for kind in MODEL_KINDS)]:
        model = random_model(kind, n_states, n_symbols, rng, 1e-300)
        yield kind, Problem(*model, random_sequence("uniform", model, length, rng))
    for place in traps.PLACES:
        yield f"a zero in the {place}", traps.against_floors(place, 0, 1e-200, 6)
        yield f"1e-100 in the {place}", traps.against_floors(place, 1e-100, 1e-30, 4)
        yield f"a near tie in the {place}", traps.near_tie(place, 1e-9, 5)
    yield "a comeback from 1e-400", traps.against_underflow(1e-200, 2)
    yield "a comeback with everyday numbers", traps.against_scaling(400)
    yield "the last in rank wins", traps.against_beams(70, rng)
    for size in (130, 260):
        emissions = normalised(1 + 9.0 * np.eye(size))
        steps = normalised(np.eye(size) + np.roll(np.eye(size), -1, axis=1))
        yield "high states and symbols", Problem(np.full(size, 1 / size), steps, emissions, size - np.arange(1, 5))
    for length in (64, 1025, 4096, 66_000):
        yield "no safe place to cut", traps.against_chunking(length, rng)


def vector(name: str, problem: Problem) -> dict:
    best = hmmreference.viterbi(problem.chain, problem.log_emission_table())
    tasks = {"log_probability": "viterbi", "log_likelihood": "log_likelihood"}
    if max(problem.length, problem.n_states) <= SHORT:
        tasks |= {"posteriors": "posteriors", "trained": "baum_welch"}
    answers = {key: expected_answer(problem, task, "float64") for key, task in tasks.items()}
    return {
        "version": 1,
        "name": f"{name}: {problem.describe_size()}",
        **plain(problem.arrays()),
        "expected": {"path": plain(best.path), **{key: plain(value) for key, (value, _) in answers.items()}},
        "tolerance": {key: float(f"{tolerance:.1e}") for key, (_, tolerance) in answers.items()},
    }


if __name__ == "__main__":
    with writing(sys.argv[1]) as output:
        for name, problem in problems(np.random.default_rng(0)):
            print(json.dumps(vector(name, problem), separators=(",", ":")), file=output)
