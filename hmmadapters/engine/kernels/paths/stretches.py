"""The posterior probability that a path keeps to a set of states over a stretch of positions.

Posterior mass is handed back from each state to those before it. It is never more than one and only ever split or
dropped, so what underflows here is also negligible in the result.
"""

from typing import Any

from ...compiling import Kernel, specialised
from ...simd import vector as v
from ..numbers import Kind, Wide
from .arrivals import Arrivals, weigh_scaled, weigh_wide

# The mass of: all paths; those in the set so far; those of them that were outside it just after the stretch;
# and those that were outside the next stretch's set, which has yet to begin.
LANES = 4
ALL, THROUGHOUT, EXACT, NEXT = range(LANES)
_NEGLIGIBLE = 1e-280  # dropped, since denormal numbers are slow


@specialised
def keep_to_sets(kind: Kind) -> Kernel:
    """Compile the pass back through a lattice, for stretches that are in order and do not overlap."""
    weigh = weigh_wide if kind is Wide else weigh_scaled

    def loop(
        arrivals: Arrivals,
        lattice: Any,  # row i is position first + i
        first: int,
        stretches: Any,  # a row each: start, stop, row of `members`
        current: int,  # the last that starts no later than just after the lattice
        members: Any,  # (sets, states)
        masses: Any,  # (2 * (states + 1), LANES): position t is in half t & 1
        terms: Any,  # room for each edge
        results: Any,  # a row a stretch; ALL is summed over its positions
    ) -> None:
        zeros, n_states = v.zeros(LANES), members.shape[1]
        for row in range(len(lattice) - 1, -1, -1):
            t = first + row
            now, later = (t & 1) * (n_states + 1), (~t & 1) * (n_states + 1)
            for state in range(n_states + 1):
                v.store(masses, now + state, 0, zeros)
            for state in range(n_states + 1):
                mass = v.load(masses, later + state, 0, zeros)
                if v.lane(mass, ALL) > _NEGLIGIBLE:
                    mass = v.where(mass > _NEGLIGIBLE, mass, 0.0) * (1.0 / weigh(arrivals, lattice, row, state, terms))
                    for edge in range(arrivals.first[state], arrivals.first[state + 1]):
                        source = now + arrivals.sources[edge]
                        v.store(masses, source, 0, v.load(masses, source, 0, zeros) + mass * terms[edge])

            if stretches[current, 0] == t + 1:
                outside = 0.0
                for state in range(n_states):
                    outside += 0.0 if members[stretches[current, 2], state] else masses[now + state, EXACT]
                results[current, EXACT] = outside
                current -= 1
                if current < 0:
                    return
            start, stop, chosen = stretches[current, 0], stretches[current, 1], stretches[current, 2]
            if stop == t + 1:
                for state in range(now, now + n_states):
                    masses[state, THROUGHOUT], masses[state, EXACT] = masses[state, ALL], masses[state, NEXT]
            if t < stop:
                inside = zeros
                for state in range(n_states):
                    mass = v.load(masses, now + state, 0, zeros)
                    if members[chosen, state]:
                        inside = inside + mass
                    else:
                        v.store(masses, now + state, 0, v.with_lane(zeros, ALL, v.lane(mass, ALL)))
                results[current, ALL] += v.lane(inside, ALL)
                if t == start:
                    results[current, THROUGHOUT] = v.lane(inside, THROUGHOUT)
                    results[current, EXACT] = v.lane(inside, EXACT)  # stands if the sequence starts here
            following = current - 1 if t < stop else current
            if following >= 0 and stretches[following, 1] == t:
                for state in range(n_states):
                    is_member = members[stretches[following, 2], state]
                    masses[now + state, NEXT] = 0.0 if is_member else masses[now + state, ALL]

    return loop
