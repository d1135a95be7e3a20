"""The generalized (semi-Markov) decoder, and the scans that score its candidate segments."""
