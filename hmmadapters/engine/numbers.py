# TEMPORARY
# ruff: noqa: F401
from . import Source as New
from . import as_kernel_floats


def Source(values, n_states, name, parameters):
    from ..emissions import terms

    return New(values, n_states, getattr(terms, name), parameters, getattr(terms, name + "_shared", None))


Source.laid_out = New.laid_out
