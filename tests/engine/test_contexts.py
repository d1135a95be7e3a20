import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hmmadapters.core.arrays import bounds_of
from hmmadapters.emissions.symbols import SymbolEmissions
from hmmadapters.engine import SymbolObservations, plan_jobs
from hmmreference import symbol_log_emissions
from tests.engine.harness import small_blocks


@given(
    order=st.integers(1, 3),
    n_symbols=st.integers(2, 5),
    lengths=st.lists(st.sampled_from([1, 2, 3, 4, 513, 514, 515, 516, 1700]), min_size=1, max_size=3),
    n_unknown=st.integers(0, 6),
    block_length=st.sampled_from([2, 700, 10_000]),
    seed=st.integers(0, 2**32),
)
def test_rows_across_blocks_blocks_sequences_and_unknown_symbols(
    order, n_symbols, lengths, n_unknown, block_length, seed
):
    rng, bounds = np.random.default_rng(seed), bounds_of(lengths)
    family = SymbolEmissions(rng.dirichlet(np.ones(n_symbols), (1,) + (n_symbols,) * order))
    codes = rng.integers(n_symbols, size=bounds[-1])
    codes[(rng.integers(4, size=n_unknown) * 512 + rng.integers(-3, 6, size=n_unknown)) % len(codes)] = n_symbols
    observed = SymbolObservations(family.log_table, codes, bounds, n_symbols, family.n_codes, order)
    with small_blocks(block_length):
        rows = np.concatenate([observed.emissions(block).rows for job in plan_jobs(bounds, 2) for block in job])
    meanings = [*range(n_symbols), tuple(range(n_symbols))]
    sequences = [[meanings[code] for code in each] for each in np.split(codes, bounds[1:-1])]
    expected = np.concatenate([symbol_log_emissions(family.probabilities, each) for each in sequences])
    np.testing.assert_allclose(family.log_table[rows], expected, rtol=0, atol=1e-12)
