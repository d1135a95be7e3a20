"""Alignments of two sequences of codes, x down the rows and y along them, in which unlike gaps never adjoin."""
