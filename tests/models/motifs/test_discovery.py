"""EM's steps against the reference, and the recovery of planted motifs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hmmadapters as ha
from benchmarks.motif_discovery import planted, similarity
from hmmadapters.formats.records import read_encoded
from hmmadapters.models.motifs import Background, Motif, discover, read
from hmmadapters.models.motifs.prediction.scanning import JoinedRecords
from hmmadapters.models.motifs.training.em import MODES, Estimate, Problem
from hmmreference import motifs as reference
from tests.data import data_file
from tests.models.motifs.strategies import random_codes, random_motif, seeds, spelled

WORD = "TGACCTAGGA"
MOTIF = Motif.from_sites([WORD] * 12)
RANDOM_DNA = np.random.default_rng(0).integers(0, 4, 100_000).astype(np.uint8)


@settings(max_examples=30)
@given(seeds, st.sampled_from(MODES), st.booleans())
def test_a_step_matches_the_reference(seed, mode, both_strands):
    random = np.random.default_rng(seed)
    background = Background(random.dirichlet([3] * 4, (4,) * random.integers(3)))
    motif, rate = random_motif(random, 3).against(background), 1.0 if mode == "one" else 0.3
    sequences = [random_codes(random, 3) + random_codes(random, length, unknown=0.2) for length in (0, 4, 6)]
    sequences += [] if mode == "one" else [[1, 2]]
    text = JoinedRecords.of([("s", spelled(codes).encode()) for codes in sequences])
    problem, estimate = Problem(text, 3, mode, both_strands, 0.5, True), Estimate(motif, rate, 0.7)
    posteriors, log_ratio = problem.expected(estimate)
    counts, expected = reference.discovery_step(
        motif.tables, background.probabilities, sequences, rate, [0.7, 0.3] if both_strands else [1], mode == "any"
    )
    assert log_ratio == pytest.approx(expected, abs=1e-10)
    np.testing.assert_allclose(problem.maximised(estimate, posteriors).motif.counts, counts, rtol=0, atol=1e-10)


def test_the_share_of_sequences_with_a_site_is_learned():
    others = [spelled(RANDOM_DNA[first : first + 60]) for first in range(0, 2400, 60)]
    found = discover(planted(MOTIF, RANDOM_DNA, 0, count=40, length=60) + others, 10)
    assert similarity(MOTIF.probabilities, found.motif.probabilities, max_shift=0) > 0.99
    assert found.converged and found.rate == pytest.approx(0.5, abs=0.1)
    assert np.mean(found.sites.record_indices < 40) > 0.9


def test_any_number_of_sites_in_one_sequence():
    found = discover("".join(planted(MOTIF, RANDOM_DNA, 1, count=60, length=50)), 10, sites="any")
    assert similarity(MOTIF.probabilities, found.motif.probabilities, max_shift=0) > 0.99
    assert found.rate == pytest.approx(60 / (3000 - 9 * 60), rel=0.2)


@pytest.mark.parametrize("both_strands", [True, False])
def test_sites_on_one_strand_are_reported_as_they_read(both_strands):
    sequences = [spelled(RANDOM_DNA[n : n + n % 7]) + WORD + spelled(RANDOM_DNA[n : n + 9]) for n in range(0, 300, 15)]
    found = discover(sequences, 10, sites="one", both_strands=both_strands)
    assert found.motif.consensus == WORD
    assert found.sites.starts.tolist() == [n % 7 for n in range(0, 300, 15)] and not found.sites.is_reverse.any()


def test_jaspar_motifs_are_recovered_from_human_dna():
    genome = next(read_encoded(data_file("cpg/human_test.fa.gz"), ha.DNA))[1]
    for motif in read(data_file("motifs/jaspar2024.jaspar")):
        found = discover(planted(motif, genome, seed=0), motif.width)
        assert similarity(motif.probabilities, found.motif.probabilities) > 0.9, motif.description


@pytest.mark.parametrize("sites", MODES)
@pytest.mark.parametrize("sequences", ["ACGT", ["A" * 50] * 3])
def test_meagre_input_still_gives_a_motif(sequences, sites):
    assert np.isfinite(discover(sequences, 4, sites=sites).log_likelihood_ratio)


@pytest.mark.parametrize(
    ("sequences", "options", "message"),
    [
        (["ACGNACG"], {}, "no sequence has 4"),
        ({"a": "ACGT", "b": "AC"}, {"sites": "one"}, "record 'b' cannot have a site"),
        ("ACGT", {"sites": "two"}, "not 'two'"),
        ("", {}, "no sequence to search"),
    ],
)
def test_mistakes_are_explained(sequences, options, message):
    with pytest.raises(ha.InputError, match=message):
        discover(sequences, 4, **options)
