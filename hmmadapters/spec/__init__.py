"""`ModelSpec`, the one description of a model; sequences as it reads them; and the results that come back."""
