"""How the chain moves between states: the contract in `base.py`, and a module for each form."""
