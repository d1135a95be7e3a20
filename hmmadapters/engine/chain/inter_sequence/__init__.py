"""Inter-sequence vectorisation: each lane of a vector follows its own chunk of a block. `lane_chunks` drives it."""
