"""Recursions over two sequences. engine/pair/ states the problem, and checks what they are given."""
