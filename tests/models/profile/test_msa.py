from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hmmadapters as ha
from hmmadapters.engine.pair import consistency, inter_sequence
from hmmadapters.models.pair import progressive
from hmmadapters.models.profile import msa, read_alignment
from hmmreference import multiple as reference
from tests.data import data_file
from tests.models.profile.cases import SEEDS, family, member, noise

quick = settings(max_examples=25)


def random_odds(random):
    return inter_sequence.MatchOdds(
        np.exp(random.normal(0, 2, (3, 3))), *map(tuple, random.uniform(0.05, 0.95, (3, 2)))
    )


def dense(matches, shape):
    table = np.zeros(shape)
    table[matches.in_x, matches.in_y] = matches.posteriors
    return table


@quick
@given(st.integers(1, 4), st.integers(1, 4), SEEDS)
def test_the_reference_sums_over_all_alignments(n, m, seed):
    random = np.random.default_rng(seed)
    odds, (_, *gaps, flank), expected, total = random.uniform(0.1, 3, (n, m)), random_odds(random), np.zeros((n, m)), 0
    for path, weight in reference.all_alignments(odds, gaps, flank):
        expected[tuple(np.transpose(path))] += weight
        total += weight
    assert reference.posteriors(odds, gaps, flank) == pytest.approx(expected / total, abs=1e-12)


@quick
@given(st.integers(1, 9), st.lists(st.integers(1, 9), min_size=1, max_size=8), SEEDS, st.sampled_from([1, 1e20, 1e-9]))
def test_each_lane_has_the_posteriors_of_its_pair(n, lengths, seed, scale):
    random = np.random.default_rng(seed)
    odds, x, ys = random_odds(random), random.integers(3, size=n), [random.integers(3, size=m) for m in lengths]
    odds = odds._replace(table=odds.table * scale)  # large or small enough for rows to be rescaled
    for y, found in zip(ys, inter_sequence.Lanes(odds, ys, n, 1e-4).matches(x), strict=True):
        expected = reference.posteriors(odds.table[np.ix_(x, y)], odds[1:3], odds.flank)
        assert dense(found, expected.shape) == pytest.approx(expected, abs=1.01e-4)


@quick
@given(st.lists(st.integers(1, 6), min_size=4, max_size=5), SEEDS)
def test_gains_are_those_of_every_triple(lengths, seed):
    random, bounds, n = np.random.default_rng(seed), np.cumsum([0, *lengths]), len(lengths)
    tables = {
        (x, z): random.random((lengths[x], lengths[z])).round(1).clip(0.5) - 0.5 for x, z in product(range(n), repeat=2)
    }
    tables |= {(x, x): np.eye(lengths[x]) for x in range(n)}
    leaves = []
    for x in range(n):
        cells = [(z, *tables[x, z].nonzero()) for z in range(n) if z != x]
        matches = [(bounds[z] + j, i, tables[x, z][i, j]) for z, i, j in cells]
        leaves.append(consistency.leaf(np.arange(bounds[x], bounds[x + 1]), matches))
    one, other = consistency.joined(*leaves[:2]), consistency.joined(*leaves[2:4])
    columns = [dict(enumerate(np.split(group.columns, [lengths[x]]), x)) for x, group in ((0, one), (2, other))]
    assert consistency.gains_between(one, other) == pytest.approx(
        reference.consistency_gains(tables, *columns), abs=1e-5
    )


def relatives(alphabet, count):
    """With their true rows: one in three lacks five nodes, and one in four has an overhang."""
    truth = family(60 if alphabet == ha.PROTEIN else 200, 3, alphabet)
    rows = [member(truth, seed) for seed in range(count)]
    rows = [row[:20] + "-" * 5 + row[25:] if index % 3 == 1 else row for index, row in enumerate(rows)]
    return ["-" * 9 + row if index % 4 else noise(9, index, alphabet).lower() + row for index, row in enumerate(rows)]


def reproduced(true_rows, rows):
    """The share of the true pairs of upper-case letters that share a column."""
    true = np.array(
        [at if letter.isupper() else -1 for row in true_rows for at, letter in enumerate(row) if letter.isalpha()]
    )
    found = np.array([at for row in rows for at, letter in enumerate(row) if letter.isalpha()])
    counts = (np.unique(keys[true >= 0], return_counts=True)[1] for keys in (true * len(found) + found, true))
    return np.divide(*(each @ (each - 1) for each in counts))


@pytest.mark.parametrize(("alphabet", "core"), [(ha.PROTEIN, None), (ha.PROTEIN, 8), (ha.DNA, None)])
def test_a_family_is_realigned_from_bare_sequences(alphabet, core):
    rows = relatives(alphabet, 20)
    aligned = msa(rows, core=core)
    assert list(aligned.sequences().values()) == [row.replace("-", "").upper() for row in rows]
    assert reproduced(rows, aligned.rows.values()) > 0.93
    frame = aligned.to_frame()
    assert frame["letters"].min() > 0
    assert frame["confidence"][-20:].mean() > 0.7
    assert msa(rows, core=core, threads=2) == msa(rows, core=core, threads=1) == aligned


def test_unrelated_sequences_get_little_confidence():
    frame = msa([noise(50 + 15 * seed, seed) for seed in range(6)]).to_frame()
    assert frame["confidence"][frame["letters"] > 1].mean() < 0.4


def test_pairs_that_the_lanes_cannot_take_go_to_the_global_model(monkeypatch):
    repeat, unique = noise(900, 1, ha.DNA), noise(1200, 2, ha.DNA)
    x, y = ha.DNA.encode(repeat + unique), ha.DNA.encode(unique + repeat)
    assert inter_sequence.Lanes(progressive._odds(ha.DNA), [y], len(x), 0.02).matches(x) == [None]
    monkeypatch.setattr(progressive, "MAX_CELLS", 100)
    rows = relatives(ha.PROTEIN, 6)
    assert reproduced(rows, msa(rows).rows.values()) > 0.9


@pytest.mark.parametrize(
    ("sequences", "core"), [(["MKV"], None), (["W", "WW"], None), (["MKVLE"] * 9, 2), (["W", "E", "L"] * 2 + ["WE"], 2)]
)
def test_the_smallest_inputs(sequences, core):
    assert list(msa(sequences, core=core).sequences().values()) == sequences


@pytest.mark.parametrize(
    ("sequences", "cause"),
    [
        ({"a": "MKV", "b": ""}, "'b' is empty"),
        ({"a": "MKV", "b": "L" * 10_001}, "'b' has 10,001 letters"),
        ({"a": noise(99), "b": "ACGT" * 20}, "'b' looks like DNA"),
    ],
)
def test_refusals(sequences, cause):
    with pytest.raises(ha.InvalidSequence, match=cause):
        msa(sequences)


def test_distant_members_of_a_large_family_are_aligned_whole():
    truth = read_alignment(data_file("profiles/balifam/PF13365.afa"))
    assert reproduced(truth.rows.values(), msa(truth.sequences(), core=16).rows.values()) > 0.9
