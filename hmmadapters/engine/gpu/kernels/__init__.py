"""All that Triton compiles.

A lane carries one vector over the states along one piece of a sequence, and a program runs LANES of them in step.
Arrays are contiguous, with `n_states` columns; in registers, those are padded to WIDTH with impossible states.
"""
