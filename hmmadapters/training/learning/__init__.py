"""Find a model given only its number of states: choose a family, make starts, and race them."""
