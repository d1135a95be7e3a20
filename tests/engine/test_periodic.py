"""Periodic scores, counts and reading frames against the reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmmadapters.engine.segments import periodic
from hmmreference.periodic import open_frames, periodic_counts

CODES = st.lists(st.sampled_from([0, 1, 2, 3] * 4 + [4, 5]), min_size=8, max_size=60)
SEEDS = st.integers(0, 1000)


@given(CODES, st.integers(1, 4), SEEDS, st.data())
def test_sums_and_counts(codes, width, seed, data):
    ends = st.sampled_from([len(codes), len(codes) - 1, 5])  # few, so that intervals extend each other
    drawn = data.draw(st.lists(st.tuples(st.integers(0, len(codes)), ends, st.integers(0, 2)), max_size=8))
    intervals = [(min(start, end), end, phase) for start, end, phase in drawn]
    columns = np.array(intervals, int).reshape(-1, 3).T
    table, words = np.random.default_rng(seed).normal(size=(3, 4**width)), periodic.Words(np.uint8(codes), width)
    counts = [periodic_counts(codes, width, *interval) for interval in intervals]
    assert words.sums(table, *columns) == pytest.approx([(each * table).sum() for each in counts], abs=1e-9)
    expected = np.outer(range(6), words.sums(table, *columns))
    assert words.sums([factor * table for factor in range(6)], *columns) == pytest.approx(expected, abs=1e-9)
    assert words.overlapping_sums([0 * table, table], *columns) == pytest.approx(expected[:2], abs=1e-9)
    assert np.array_equal(words.counts(*columns), sum(counts, np.zeros_like(table)))


@given(CODES, st.integers(1, 3), st.integers(1, 3), st.lists(st.integers(0, 8), min_size=1), SEEDS)
def test_running_sums(codes, width, n_tables, positions, seed):
    tables = np.random.default_rng(seed).normal(size=(n_tables, 4**width))
    counts = np.concatenate([periodic_counts(codes, width, min(positions), end, period=1) for end in positions])
    found = periodic.Words(np.uint8(codes), width).running_sums(tables, np.array(positions))
    assert found == pytest.approx(tables @ counts.T, abs=1e-9)


@given(CODES, st.integers(1, 3), st.integers(1, 8), SEEDS)
def test_window_sums(codes, width, size, seed):
    table, starts = np.random.default_rng(seed).normal(size=(size, 4**width)), range(len(codes) - size + 1)
    expected = [(periodic_counts(codes, width, start, start + size, period=size) * table).sum() for start in starts]
    assert periodic.Words(np.uint8(codes), width).window_sums(table, starts) == pytest.approx(expected, abs=1e-9)
    wider = periodic.Words(np.uint8(codes), width + 1)
    assert np.array_equal(wider.window_sums(table, starts), wider.window_sums(np.tile(table, 4), starts))


@given(CODES, st.integers(1, 12), SEEDS)
def test_spans(codes, shortest, seed):
    marks = np.random.default_rng(seed).choice(4, (6, 6, 6), p=[0.5, 0.3, 0.1, 0.1]).astype(np.uint8)
    roles = {periodic.PLAIN: "plain", periodic.OPENS: "opens", periodic.CLOSES: "closes", periodic.WALL: "wall"}
    found = zip(*(column.tolist() for column in periodic.spans(np.uint8(codes), marks, shortest)), strict=True)
    assert sorted(found) == sorted(open_frames(codes, lambda *triplet: roles[marks[triplet]], shortest))


@pytest.mark.parametrize(("start", "end"), [(-1, 3), (2, 9), (3, 2)])
def test_intervals_outside_the_sequence_never_reach_a_kernel(start, end):
    with pytest.raises(ValueError, match="within the sequence"):
        periodic.Words(np.zeros(8, np.uint8), 1).sums(np.zeros((3, 4)), [start], [end])
