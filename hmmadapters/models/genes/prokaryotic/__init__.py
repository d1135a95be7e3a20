"""The finder for bacteria and archaea: a generalized HMM over open reading frames, which trains itself."""
