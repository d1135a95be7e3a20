"""What a model is, what results are, and what can go wrong. Nothing here runs a recursion."""
