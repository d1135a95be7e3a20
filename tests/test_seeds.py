"""Whatever takes a `seed` refuses a bad one in the same words."""

import pytest

import hmmadapters as ha
from hmmadapters.models import markov, motifs, pair, profile, psmc

COIN = ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], [[0.5, 0.5], [0.9, 0.1]], alphabet="HT")
COUNTS = ha.ModelSpec([1], [[1]], ha.PoissonEmissions([2.0]))
SITES = ["ACGTACGT", "ACGAACGT", "ACCTACGA"]
CALLS = {
    "sample": lambda seed: ha.sample(COIN, 3, seed=seed),
    "sample_paths": lambda seed: ha.sample_paths(COIN, "HT", 2, seed=seed),
    "pseudo_residuals": lambda seed: ha.pseudo_residuals(COUNTS, [1, 2], seed=seed),
    "learn": lambda seed: ha.learn("HTHHT", 2, seed=seed),
    "learn_mixture": lambda seed: ha.learn_mixture(["HTH", "TTH"], 2, 1, seed=seed),
    "find_faults": lambda seed: ha.fuzz.find_faults(len, seed=seed),
    "MarkovChain.sample": lambda seed: markov.MarkovChain.fit(SITES).sample(3, seed=seed),
    "Motif.sample": lambda seed: motifs.Motif.from_sites(SITES).sample(1, seed=seed),
    "cross_validate": lambda seed: motifs.cross_validate(SITES, seed=seed),
    "sample_alignments": lambda seed: pair.dna().sample_alignments("AC", "AC", seed=seed),
    "profile.build": lambda seed: profile.build(dict(zip("abc", SITES, strict=True)), seed=seed),
    "psmc.fit": lambda seed: psmc.fit({"chr": "TTKT" * 9}, seed=seed),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_bad_seed_is_refused(call):
    for seed in ("a", -1, 0.5):
        with pytest.raises(ha.InputError, match="seed must be a whole number of at least 0"):
            call(seed)
