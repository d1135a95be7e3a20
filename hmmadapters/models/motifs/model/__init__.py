"""A motif, its background, and what follows from the two: scores, p-values and an HMM."""
