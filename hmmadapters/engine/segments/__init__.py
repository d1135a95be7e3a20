"""The kernel of the generalized decoder."""
