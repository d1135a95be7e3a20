"""The verbs. Each takes any model that an adapter knows, and one sequence or many.

A sequence is text, bytes, a Biopython Seq or record, a flat list of numbers, or a 1-D or (positions,
features) array or tensor. A 3-D array, or a list of sequences of any lengths, gives one result each.
`threads` defaults to the cores that the process may use, and does not change the results.
In decoding, `labels` keeps only the paths that agree with them, and `transitions` vary by position.
"""
