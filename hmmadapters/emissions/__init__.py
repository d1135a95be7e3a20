"""What states emit: the contract in `base.py`, and a module for each family."""
