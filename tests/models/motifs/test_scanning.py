"""Scanning, against the reference, a plain NumPy scan and MOODS's counts."""

import numpy as np
import pytest
from Bio.Seq import Seq
from hypothesis import given, settings
from hypothesis import strategies as st

import hmmadapters as ha
from hmmadapters.models.motifs import Motif, read, scan
from hmmadapters.models.motifs.model.log_odds import Tail
from hmmadapters.models.motifs.prediction import scanning
from hmmreference import motifs as reference
from tests.data import data_file
from tests.models.motifs.strategies import motifs, random_codes, random_motif, seeds, spelled, tables_of


@settings(max_examples=40)
@given(st.lists(motifs(max_width=13), min_size=1, max_size=2), seeds, st.floats(0, 1), st.booleans())
def test_hits_match_the_reference(chosen, seed, share, both_strands):
    random = np.random.default_rng(seed)
    records = [random_codes(random, length, unknown=0.03) for length in random.choice([0, 3, 64, 65, 260], 2)]
    limits = [motif.log_odds.score_at(share) - 1e-7 for motif in chosen]
    expected = sorted(
        (record, start, index, strand == "-", score)
        for record, codes in enumerate(records)
        for index, motif in enumerate(chosen)
        for start, strand, score in reference.scan(*tables_of(motif), codes, limits[index], both_strands)
    )
    hits = scan(chosen, list(map(spelled, records)), min_score=limits, both_strands=both_strands)
    found = np.c_[hits.record_indices, hits.starts, hits.motif_indices, hits.is_reverse, hits.scores]
    np.testing.assert_allclose(found, np.reshape(expected, (-1, 5)), rtol=0, atol=1e-9)


@pytest.mark.parametrize("spelling", ["ACGT", "acgu"])
def test_long_text_matches_a_plain_scan(spelling):
    random = np.random.default_rng(0)
    motif, codes = random_motif(random, 11), random.integers(0, 4, 1_100_000)
    text = np.frombuffer(spelling.encode(), np.uint8)[codes].tobytes().decode()
    weights = np.log2(motif.probabilities * 4)
    scores = [sum(row[codes[i : len(codes) - 10 + i]] for i, row in enumerate(w)) for w in (weights, np.flip(weights))]
    starts, strands = np.nonzero(np.transpose(scores) >= -6)
    hits = scan(motif, text, min_score=-6, threads=2)
    assert len(hits) > 1 << 17  # more than the kernel is first given room for
    assert np.array_equal(hits.starts, starts) and np.array_equal(hits.is_reverse, strands)


def test_long_text_may_have_long_lines():
    motif, line = random_motif(np.random.default_rng(0), 6), "ACGGTCATTG" * 60_000
    whole, broken = (scan(motif, line + gap + line, min_relative=0.5) for gap in ("", "\r\n"))
    assert len(whole) and np.array_equal(whole.starts, broken.starts)


def test_a_word_that_scores_exactly_the_threshold_is_a_hit():
    for seed in range(20):
        motif = random_motif(np.random.default_rng(seed), 9)
        assert len(scan(motif, motif.consensus, min_relative=1, both_strands=False)) == 1
        word = motif.sample(1, seed)[0]
        assert len(scan(motif, word, min_score=motif.score(word), both_strands=False)) == 1
        assert len(scan(motif, word, p_value=motif.p_value(motif.score(word)), both_strands=False)) == 1


@settings(max_examples=20)
@given(motifs(), seeds, st.booleans())
def test_p_values_and_q_values_match_the_reference(motif, seed, both_strands):
    random = np.random.default_rng(seed)
    records = [random_codes(random, length, unknown=0.05) for length in (2, 9, 12)]
    records.append(ha.DNA.encode("N".join(motif.sample(5, seed))).tolist())
    hits = scan(motif, list(map(spelled, records)), min_relative=0.6, both_strands=both_strands, q_values=True)
    p_values = [reference.p_value(*tables_of(motif), score) for score in hits.scores]
    n_windows = sum(len(list(reference.windows(codes, motif.width, both_strands))) for codes in records)
    np.testing.assert_allclose(hits.p_values, p_values, rtol=1e-9)
    np.testing.assert_allclose(hits.to_frame().q_value, reference.q_values(p_values, n_windows), rtol=1e-9)


@pytest.mark.parametrize("width", [9, 14, 17, 26])
def test_thresholds_and_listed_p_values_of_wide_matrices(width):
    random = np.random.default_rng(width)
    motif = Motif(random.dirichlet([0.5] * 4, width), background=[0.3, 0.2, 0.2, 0.3])
    general = Tail(motif.log_odds.terms, motif.log_odds.background, floor=motif.threshold(1e-4) - 0.1)
    slack = 1e-8 if width <= 20 else 1e-3  # beyond 20 positions, scores are pooled
    assert motif.threshold(1e-4) == pytest.approx(general.threshold(1e-4), abs=slack)
    hits = scan(motif, motif.sample(8), both_strands=False, q_values=True)
    assert len(hits) and hits.p_values == pytest.approx(
        [motif.p_value(each) for each in hits.scores], rel=0.03, abs=1e-9
    )


@pytest.mark.parametrize("length", [64, 100, 101, 163, 164, 300])
@pytest.mark.parametrize("last", "AR")
def test_text_is_coded_alike_wherever_its_pieces_end(length, last, monkeypatch):
    monkeypatch.setattr(scanning, "_PIECE", 100)
    text = "".join(np.random.default_rng(length).choice(list("ACGTNacgt"), length + 6)) + last
    for letters in (text, text.encode()):
        assert scanning.JoinedRecords.of([("a", letters)]).codes(7).tolist() == ha.DNA.encode(text[7:]).tolist()


def test_hits_are_named():
    hits = scan(Motif.from_sites(["AAC"], pseudocount=0, name="m"), {"x": "AA", "y": "CGTTaac"}, min_score=0)
    assert list(hits) == [("y", 1, 4, "m", "-", 6, None), ("y", 4, 7, "m", "+", 6, None)]


def test_every_form_of_dna_gives_the_same_hits():
    motif, text = Motif.from_sites(["AAC"], pseudocount=0), "CGTTaacRAC" * 9
    expected = [start + offset for start in range(0, 90, 10) for offset in (1, 4)]
    for form in text, text.encode(), Seq(text), [text], np.ma.masked_greater(ha.DNA.encode(text), 3).astype(int) % 4:
        assert scan(motif, form, min_score=0).starts.tolist() == expected


def test_counts_of_moods():
    hits = scan(read(data_file("motifs/jaspar2024.jaspar")), data_file("cpg/human_test.fa.gz"), min_relative=0.9)
    assert np.bincount(hits.motif_indices).tolist() == [99, 11219, 31228, 51, 4349, 3609, 157, 875]


def test_mistakes_are_explained():
    motif = Motif.from_sites(["ACG"])
    with pytest.raises(ha.InputError, match="one threshold"):
        scan(motif, "ACGT", min_score=1, p_value=0.1)
    with pytest.raises(ha.InputError, match="'E' at position 1100000"):
        scan(motif, "A" * 1_100_000 + "E", min_score=1)
    with pytest.raises(ha.InputError, match="record 'b': 'E' at position 1"):
        scan(motif, {"a": "A" * 99, "b": "AE"}, min_score=1)
    with pytest.raises(ha.InputError, match="must be a Motif"):
        scan("ACGT", motif)
