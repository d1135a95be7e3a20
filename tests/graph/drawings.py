"""Random drawings, each as a builder and as the reference's graph."""

from unittest import mock

import numpy as np
from hypothesis import strategies as st

import hmmadapters as ha
from hmmadapters.graph import hubs
from hmmreference import drawn

DURATIONS = [("Minimum", (2, 3.5)), ("Minimum", (2, 2)), ("NegativeBinomial", (2, 3.0)), ("NegativeBinomial", (3, 3.2))]
DURATIONS += [("Empirical", ([0.0, 0.25, 0.75],)), ("Empirical", ([0.5, 0.0, 0.5, 0.0],))]


def always(saving=-(10**9)):
    """Tiny models keep their silent states too: all, or those that save so many edges."""
    return mock.patch.multiple(hubs, MIN_STATES=0, MIN_GAIN=0, MIN_SAVING=saving)


def rows(rng, shape):
    """Rows that sum to 1, with some zeros."""
    weights = rng.random(shape) * (rng.random(shape) > 0.15)
    weights[..., 0] += ~weights.any(-1)
    return weights / weights.sum(-1, keepdims=True)


@st.composite
def drawings(draw, alphabet="xy", has_end=None, max_order=2):
    """Returns (builder, graph). A spine through all the states keeps it connected."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    has_end = draw(st.booleans()) if has_end is None else has_end
    emitting, silent = list("ABC"[: draw(st.integers(1, 3))]), list("stu"[: draw(st.integers(0, 3))])
    builder, states, n = ha.ModelBuilder(alphabet), {}, len(alphabet)
    for name in emitting:
        length = draw(st.sampled_from([1, 1, 2, 3]))
        shape = (n,) * (length if length > 1 else 1 + draw(st.integers(0, max_order)))
        table = rows(rng, (n**length,) if length > 1 else shape).reshape(shape)
        kind, arguments = draw(st.sampled_from([(None, None)] * 6 + DURATIONS))
        builder.state(name, table, length=length, duration=kind and getattr(ha, kind)(*arguments))
        states[name] = drawn.State(table, length, *([getattr(drawn, kind)(*arguments)] if kind else []))
    for name in silent:
        builder.silent(name)
    spine = ["begin", *draw(st.permutations(emitting + silent))]
    spine.append("end" if has_end else "hub")
    builder.silent("hub") if not has_end else None

    def may_join(source, target):
        if source in states:
            return source != target or states[source].duration == drawn.State._field_defaults["duration"]
        return target in states or spine.index(target) > spine.index(source)

    edges = {}
    for place, source in enumerate(spine[:-1] if has_end else spine):
        next_one = spine[place + 1] if source != "hub" else emitting[0]
        others = draw(st.lists(st.sampled_from(spine[1:]), max_size=2))
        targets = [each for each in dict.fromkeys([next_one, *others]) if may_join(source, each)]
        for target, probability in zip(targets, rng.dirichlet(np.full(len(targets), 2.0)), strict=True):
            builder.edge(source, target, probability)
            edges[source, target] = probability
    return builder, drawn.Graph(states, edges)


@st.composite
def drawn_problems(draw, **options):
    """Returns (spec, graph, sequence). The sequence is mostly the start of a sampled one, so often possible."""
    builder, graph = draw(drawings(**options))
    spec, seed = builder.spec(), draw(st.integers(0, 100))
    text = ha.sample(spec, draw(st.integers(1, 6)) if spec.ends is None else None, seed=seed).sequence[:6]
    codes = spec.alphabet.encode(text).tolist()
    return spec, graph, draw(st.sampled_from([codes, codes, codes, codes[::-1]]))
