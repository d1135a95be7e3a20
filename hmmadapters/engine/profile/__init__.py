"""A row of nodes with match, insert and delete states, run over spans of codes. Weights are natural log odds.

A span is a row of three integers: a start, an end, and the length for which the flanks' loops are set.
"""
