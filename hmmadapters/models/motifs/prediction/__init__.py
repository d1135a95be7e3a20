"""Find the sites of known motifs in DNA."""
