"""The recursions with a stretch of positions in each lane, so that a step is a product of two matrices."""
