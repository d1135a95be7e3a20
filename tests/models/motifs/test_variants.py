"""The effects of variants, against rescanning the edited sequence with the reference."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hmmadapters as ha
from hmmadapters.models.motifs import Motif, human_donor, score_variants
from hmmreference import motifs as reference
from tests.models.motifs.strategies import motifs, random_codes, seeds, spelled, tables_of

BOX = Motif.from_sites(["AAC"], pseudocount=0, name="box")


def scored(chosen, sequences, rows, **options):
    with tempfile.TemporaryDirectory() as folder:
        lines = ["{}\t{}\t.\t{}\t{}\t.\t.\t.\n".format(*row.split()) for row in rows]
        (path := Path(folder, "v.vcf")).write_text("##fileformat=VCFv4.2\n#CHROM\n" + "".join(lines))
        return score_variants(chosen, sequences, path, **options)


@settings(max_examples=60)
@given(st.lists(motifs(max_width=6), min_size=1, max_size=2), seeds, st.integers(0, 3), st.integers(0, 3))
def test_scores_match_rescanning_the_edited_sequence(chosen, seed, n_old, n_new):
    random = np.random.default_rng(seed)
    codes, start = random_codes(random, 14, unknown=0.05), int(random.integers(1, 12))
    old, new = codes[start : start + n_old], random_codes(random, n_new)
    if old and new:  # so that they share neither end
        new[0] = new[-1] = min({0, 1, 2} - {old[0], old[-1]})
    if not old and not new:
        new = [0]
    edited, anchor = codes[:start] + new + codes[start + n_old :], spelled(codes[start - 1 : start])
    found = scored(chosen, {"s": spelled(codes).lower()}, [f"s {start} {anchor}{spelled(old)} {anchor}{spelled(new)}"])
    for motif, row in zip(chosen, found.to_frame().itertuples(), strict=True):
        for sequence, allele, score, at, strand in (
            (codes, old, row.ref_score, row.ref_start, row.ref_strand),
            (edited, new, row.alt_score, row.alt_start, row.alt_strand),
        ):
            expected = reference.best_site(*tables_of(motif), sequence, start, start + len(allele))
            assert score == pytest.approx(expected, abs=1e-9)
            if strand != ".":
                assert motif.score_at(spelled(sequence), [at], strand)[0] == pytest.approx(score, abs=1e-9)


def test_several_alleles_keep_the_order_of_the_file():
    with pytest.warns(UserWarning, match="2 alleles are not spelt out"):
        found = scored(BOX, {"a": "GAACG", "b": "GTA"}, ["b 3 A T,<DEL>,C", "a 3 A G", "a 1 G ."])
    assert found.alt.tolist() == ["T", "<DEL>", "C", "G", "."] and found.pos.tolist() == [3, 3, 3, 3, 1]
    np.testing.assert_array_equal(found.delta, [np.inf, np.nan, 0, -np.inf, np.nan])
    assert (found.alt_score[0], found.alt_start[0], found.alt_strand[0]) == (6, 0, "-")
    assert scored(BOX, {"b": "GTA"}, ["b 3 A C,T"], min_score=0).alt.tolist() == ["T"]
    assert not len(scored(BOX, "GTA", []).to_frame())


def test_a_donor_that_becomes_gc_is_weakened_and_not_lost():
    found = scored(human_donor(), {"s": "TTCAGGTAAGTTT"}, ["s 7 T C,A"])
    assert found.ref_start.tolist() == [2, 2] and 0 < found.alt_score[0] < found.ref_score[0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("chr1 2 C T", "v.vcf: line 3 has REF 'C' at chr1:2, but the sequence has 'A'"),
        ("chr1 9 C T", "no such position"),
        ("chr1 0 G T", "no such position"),
        ("chr1 5 GA T", "sequence has 'G'"),
        ("chr1 2 A E", "not DNA"),
        ("1 2 A T", "named 'chr1'"),
        ("chr9 2 A T", "'chr9', not among"),
    ],
)
def test_a_vcf_that_does_not_fit_is_refused(row, message):
    with pytest.raises(ha.InputError, match=message):
        scored(BOX, {"chr1": "GAACG"}, [row])
