"""A model as it was drawn, and its compilation into the plain states and edges that the engine runs."""
