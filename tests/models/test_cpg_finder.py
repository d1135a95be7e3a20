"""Finding islands: where, on which strand, around gaps, and in how many pieces."""

import weakref

import numpy as np
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from hypothesis import given, settings
from hypothesis import strategies as st

import hmmadapters as ha
from benchmarks import cpg_accuracy
from hmmadapters.models.cpg import Rule, find_islands, posterior
from hmmadapters.models.cpg.files import bedgraph_lines
from hmmadapters.models.cpg.model import BUILT_IN, default_spec, two_state_spec
from hmmadapters.models.cpg.prediction import dense_parts, scan
from tests.data import data_file
from tests.models.dna import PLANTED, background, island, places, planted, random_dna, reverse_complement

PIECES = st.one_of(
    st.builds(random_dna, st.integers(1, 500), st.sampled_from([0.3, 0.5, 0.55, 0.7]), st.integers(0, 99)),
    st.sampled_from(["N", "NN", "N" * 300, "R", "CG" * 30, "CGAAAAAAAAAAAAAAAA" * 3]),
)
MOSAICS = st.lists(PIECES, min_size=1, max_size=10).map("".join)


def steps_of(records, spec=None):
    lines = []
    encoded = [(name, ha.DNA.encode(dna)) for name, dna in records.items()]
    islands = list(
        scan(encoded, spec or default_spec(), Rule(), on_track=[lambda each: lines.extend(bedgraph_lines(each))])
    )
    rows = map(str.split, "".join(lines).splitlines())
    return islands, [(record, int(start), int(end), float(value)) for record, start, end, value in rows]


def test_planted_islands_are_found_and_measured():
    dna = planted()
    islands = find_islands(dna)
    assert places(islands) == PLANTED
    forward, reverse = (ha.posteriors(default_spec(), each)["island"] for each in (dna, reverse_complement(dna)))
    for each in islands:
        text = dna[each.start : each.end]
        cs, gs = text.count("C"), text.count("G")
        assert each.gc == pytest.approx((cs + gs) / len(text))
        assert each.observed_expected == pytest.approx(text.count("CG") * len(text) / (cs * gs))
        expected = (forward + reverse[::-1])[each.start : each.end].mean() / 2
        assert each.posterior == pytest.approx(expected, abs=2e-5)  # a level is 1 / 60,000


@pytest.mark.parametrize("unit", ["CG", "CCG", "CCGG"])
def test_a_pure_cpg_repeat_is_an_island(unit):
    (found,) = find_islands(background(1000) + unit * (600 // len(unit)) + background(1000))
    assert (found.start, found.end) == pytest.approx((1000, 1600), abs=5)


@pytest.mark.parametrize("name", BUILT_IN)
@settings(max_examples=40)
@given(dna=MOSAICS)
def test_the_other_strand_has_the_same_islands(name, dna):
    spec = BUILT_IN[name]()
    forward, reverse = (find_islands(each, spec, min_length=20) for each in (dna, reverse_complement(dna)))
    assert forward == [each._replace(start=len(dna) - each.end, end=len(dna) - each.start) for each in reverse[::-1]]
    assert not any("NN" in dna[each.start : each.end] for each in forward)


@given(gaps=st.lists(st.integers(2, 8), max_size=14), spacing=st.integers(1, 8), min_length=st.integers(0, 12))
def test_dense_parts_are_the_maximal_scoring_segments(gaps, spacing, min_length):
    cpgs = np.cumsum([0, *gaps])
    score = {(i, j): spacing * (j - i) - (cpgs[j] - cpgs[i]) for j in range(len(cpgs)) for i in range(j + 1)}

    def holds(outer, inner):
        return outer != inner and outer[0] <= inner[0] and inner[1] <= outer[1]

    best = [a for a in score if score[a] > 0 and all(score[b] < score[a] for b in score if holds(a, b))]
    maximal = [(cpgs[i], cpgs[j] + 2) for i, j in best if not any(holds(other, (i, j)) for other in best)]
    assert sorted(dense_parts(cpgs, spacing, min_length)) == sorted((a, b) for a, b in maximal if b - a >= min_length)


@pytest.mark.parametrize("gap", [2, 50, 100_000])
def test_a_run_of_n_splits_an_island(gap):
    assert places(find_islands(island(500) + "N" * gap + island(400))) == [(0, 500), (500 + gap, 900 + gap)]


def test_case_and_lone_ambiguity_letters_move_no_edge():
    dna = planted()
    assert places(find_islands((dna[:1200] + "N" + dna[1201:1300] + "RYS" + dna[1303:]).lower())) == PLANTED


@pytest.mark.parametrize("dna", ["", "N" * 500, "C", "CG", background(5000)], ids=len)
def test_dna_without_islands_has_none(dna):
    assert find_islands(dna) == []


def test_results_do_not_depend_on_batches_blocks_or_threads(monkeypatch):
    records = {"a": planted(), "b": island(300), "c": island(300), "d": "NNN", "e": planted(1) + "NN" + planted(2)}
    alone = [steps_of({name: dna}) for name, dna in records.items()]
    expected = tuple([item for result in alone for item in result[part]] for part in (0, 1))
    assert steps_of(records) == expected
    assert find_islands(records, threads=1) == find_islands(records, threads=2) == expected[0]
    monkeypatch.setattr(posterior, "BATCH_LENGTH", 700)
    monkeypatch.setattr(posterior, "BLOCK_LENGTH", 100)
    assert steps_of(records) == expected


def test_steps_are_the_rounded_posteriors_and_skip_gaps():
    dna = planted()
    _, steps = steps_of({"a": "NNN" + dna + "NN"})
    _, starts, ends, values = zip(*steps, strict=True)
    assert (starts, ends[-1]) == ((3, *ends[:-1]), 3 + len(dna))
    forward, reverse = (ha.posteriors(default_spec(), each)["island"] for each in (dna, reverse_complement(dna)))
    assert np.repeat(values, np.subtract(ends, starts)) == pytest.approx((forward + reverse[::-1]) / 2, abs=0.00502)


def test_a_long_record_is_let_go_before_the_next_is_read(monkeypatch):
    monkeypatch.setattr(posterior, "BATCH_LENGTH", 1000)
    held = []

    def records():
        for name in "ab":
            codes = ha.DNA.encode(planted() + "NNACGT").copy()
            watch = weakref.ref(codes)
            yield name, codes
            del codes
            held.append(watch() is not None)

    assert len(list(scan(records(), default_spec(), Rule(), threads=1))) == 4
    assert held == [False, False]


def test_sequences_come_in_many_forms(tmp_path):
    dna = planted()
    (fasta := tmp_path / "in.fa").write_text(f">file\n{dna}\n")
    for given_as, name in [
        (dna.encode(), "sequence"),
        (Seq(dna), "sequence"),
        (ha.DNA.encode(dna).astype(int), "sequence"),
        (SeqRecord(Seq(dna), id="chr1"), "chr1"),
        (["ACGT", dna], "1"),
        ({"key": dna}, "key"),
        (fasta, "file"),
    ]:
        assert [each[:3] for each in find_islands(given_as)] == [(name, *place) for place in PLANTED]


@pytest.mark.parametrize(
    "rule",
    [{"min_length": 801}, {"min_gc": 0.9}, {"min_observed_expected": 1.5}, {"min_posterior": 1}, {"threshold": 1}],
)
def test_each_minimum_can_reject(rule):
    assert find_islands(planted(), **rule) == []


def test_untrimmed_islands_are_the_runs_above_the_threshold():
    dna = planted()
    forward, reverse = (ha.posteriors(default_spec(), each)["island"] for each in (dna, reverse_complement(dna)))
    edges = np.flatnonzero(np.diff(forward + reverse[::-1] > 1)) + 1
    assert np.ravel(places(find_islands(dna, threshold=0.5, cpg_spacing=0))).tolist() == edges.tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sequence": "MEEPQ"}, "is this a protein"),
        ({"sequence": "chr1.fa"}, "pass a pathlib.Path"),
        ({"sequence": [0, 1, 4]}, "0 to 3"),
        ({"min_gc": 50}, "min_gc must be from 0 to 1"),
        ({"threads": 0}, "threads"),
        ({"model": ha.ModelSpec([1], [[1]], [[0.25] * 4], alphabet=ha.DNA)}, "no state is named or labelled 'island'"),
        ({"model": ha.ModelSpec([1], [[1]], [[0.5, 0.5]], alphabet="HT")}, "alphabet DNA"),
        ({"sequence": {"x": "AT", "y": "C", "z": "A"}, "model": two_state_spec(9, 9, 0, 0)}, "'y' is impossible"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(ha.InputError, match=message):
        find_islands(**{"sequence": "ACGT", **arguments})


def test_scores_count_bases_and_overlaps():
    scores = cpg_accuracy.scores(calls=[(0, 10), (20, 30), (40, 60)], truth=[(5, 20)])
    assert scores["base"][:2] == pytest.approx((5 / 40, 5 / 15))
    assert scores["island"] == pytest.approx((1 / 3, 1, 1 / 2))


def test_the_default_is_accurate_on_held_out_human_dna():
    calls = places(find_islands(data_file("cpg/human_test.fa.gz")))
    truth = np.loadtxt(data_file("cpg/human_test.islands.bed"), int, usecols=(1, 2))
    scores = cpg_accuracy.scores(calls, truth)
    assert scores["base"][2] >= 0.83
    assert scores["island"][2] >= 0.87
