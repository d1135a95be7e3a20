"""Discovery and enrichment against controls, their parts against the reference, and matching to a library."""

from collections import Counter
from itertools import pairwise, permutations
from math import exp

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hmmadapters as ha
from benchmarks.motif_enriched import as_text, plant
from hmmadapters.engine.windows.word_kernel import count_sequences
from hmmadapters.models.motifs import Motif, discover_enriched, enrichment, match
from hmmadapters.models.motifs.prediction.enrichment import log_fisher, shuffled
from hmmadapters.training.markov import words_of
from hmmreference import motifs as reference
from hmmreference.markov import word_counts
from tests.models.motifs.strategies import random_codes, random_motif, seeds

AP1, DIMER, GC_BOX = (
    Motif.from_sites([word] * 20, name=name)
    for name, word in [("ap1", "ATGACTCAG"), ("dimer", "AGAACANNNTGTCCT"), ("gc", "GGGGCGGGGC")]
)


def random_rows(count, length, random):
    return random.integers(0, 4, (count, length)).astype(np.uint8)


@pytest.fixture(scope="module")
def sets():
    random = np.random.default_rng(0)
    primary, controls = random_rows(400, 60, random), random_rows(400, 60, random)
    for rows, motif, share in (
        (primary, GC_BOX, 0.7),
        (controls, GC_BOX, 0.7),
        (primary, AP1, 0.3),
        (primary, DIMER, 0.2),
    ):
        plant(rows, motif, share, random)
    return as_text(primary), as_text(controls)


@given(st.integers(0, 40), st.integers(0, 40), st.integers(0, 40), st.integers(0, 40))
def test_fishers_test_matches_the_reference(hits, misses, control_hits, control_misses):
    table = hits, hits + misses, control_hits, control_hits + control_misses
    assert exp(log_fisher(*table)) == pytest.approx(reference.fisher_p_value(*table), rel=1e-9, abs=0)


@given(st.lists(st.integers(0, 4), min_size=1, max_size=40), seeds)
def test_a_shuffle_keeps_the_dinucleotides(codes, seed):
    result = shuffled(np.array(codes), np.random.default_rng(seed)).tolist()
    assert result[0] == codes[0] and Counter(pairwise(result)) == Counter(pairwise(codes))


def test_all_shuffles_are_equally_likely():
    codes, random = (0, 1, 0, 2, 1, 0, 0, 2), np.random.default_rng(0)
    possible = {each for each in permutations(codes) if Counter(pairwise(each)) == Counter(pairwise(codes))}
    seen = Counter(tuple(shuffled(np.array(codes), random).tolist()) for _ in range(300 * len(possible)))
    assert set(seen) == possible and all(abs(count - 300) < 70 for count in seen.values())  # four standard deviations


@settings(max_examples=20)
@given(seeds, st.integers(1, 4))
def test_sequences_with_a_gapped_word_match_the_reference(seed, step):
    random = np.random.default_rng(seed)
    sequences, expected = [random_codes(random, 9) for _ in range(3)], np.zeros((2, 16), np.int32)
    for codes, group in zip(sequences, (1, 0, 1), strict=True):
        expected[group, list({4 * word[0] + word[-1] for word in word_counts([codes], step + 1, [1])})] += 1
    halves, counts = words_of(np.concatenate(sequences), 1).astype(np.uint16), np.zeros_like(expected)
    same, seen = np.arange(16, dtype=np.uint16), np.full(16, -1, np.int32)
    count_sequences(halves, 4, step, same, np.arange(0, 28, 9), np.array([1, 0, 1]), seen, counts)
    assert counts.tolist() == expected.tolist()


def test_planted_motifs_are_found_and_the_shared_one_is_not(sets):
    found = discover_enriched(*sets, threads=2)
    assert [each.target for each in match(found.motifs, [AP1, DIMER, GC_BOX], min_similarity=0.95)] == ["ap1", "dimer"]
    assert found.to_frame().width.tolist() == [9, 15] and max(each.p_value for each in found) < 1e-4
    assert found[0].share == pytest.approx(0.28, abs=0.05) and found[0].control_share < 0.05
    for hit in found[1].sites:
        assert found[1].motif.score_at(sets[0][int(hit.record)], [hit.start], hit.strand) == pytest.approx(hit.score)
    (again,) = discover_enriched(*sets, n_motifs=1, threads=1)
    assert np.array_equal(again.motif.counts, found[0].motif.counts)


def test_against_shuffles_the_commonest_motif_comes_first_at_the_width_given(sets):
    (found,) = discover_enriched(sets[0], n_motifs=1, width=12)
    assert found.width == 12 and match(found.motif, GC_BOX, min_similarity=0.9)


@pytest.mark.filterwarnings("ignore:the controls are longer")
@pytest.mark.parametrize("control_length", [20, 60, 200])
def test_noise_yields_nothing_whatever_the_length_of_the_controls(control_length):
    random = np.random.default_rng(control_length)
    primary, controls = as_text(random_rows(300, 60, random)), as_text(random_rows(300, control_length, random))
    assert not discover_enriched(primary, controls)
    assert (
        min(row.q_value for row in enrichment([random_motif(random, 6) for _ in range(20)], primary, controls)) > 0.05
    )


def test_copies_of_a_sequence_are_no_evidence(sets):
    with pytest.warns(UserWarning, match="60 of the sequences repeat others"):
        assert not discover_enriched(sets[1][:200] + sets[1][:1] * 60, sets[1][200:])


def test_known_motifs_are_tested(sets):
    rows = enrichment([GC_BOX, DIMER, AP1], *sets).to_frame()
    assert rows.motif.tolist() == ["ap1", "dimer", "gc"] and rows.q_value[1] < 1e-9 and rows.p_value[2] > 0.05
    assert rows.q_value.tolist() == pytest.approx(reference.q_values(rows.p_value.tolist(), 3), rel=1e-9, abs=0)
    best = [
        reference.best_site(AP1.tables, [np.full(4, 0.25)] * 9, ha.DNA.encode(each), 0, 60) for each in sets[0][:400]
    ]
    assert rows.share[0] == np.mean(np.array(best) >= rows.threshold[0])


def test_a_match_has_its_strand_and_offset():
    part = Motif(AP1.probabilities[2:], name="part", description="Jun").reverse_complement()
    itself, turned = match(AP1, [GC_BOX, part, AP1])
    assert itself == ("ap1", "ap1", "ap1", pytest.approx(1), "+", 0)
    assert turned == ("ap1", "part", "Jun", pytest.approx((7 / 9) ** 0.5), "-", 2)


@pytest.mark.parametrize(
    ("sequences", "options", "message"),
    [(["ACGTAC", "GGATCC"], {}, "at least 10"), ("", {}, "are empty"), ("ACGT", {"width": 40}, "from 5 to 30")],
)
def test_mistakes_are_explained(sequences, options, message):
    with pytest.raises(ha.InputError, match=message):
        discover_enriched(sequences, **options)


def test_sequences_too_short_or_unknown_yield_nothing():
    assert not discover_enriched(["N" * count + "AC" for count in range(12)])
