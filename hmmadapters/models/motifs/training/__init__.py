"""Learn motifs from unaligned sequences."""
