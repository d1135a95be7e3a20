"""The recursions from one uncommon symbol to the next. engine/gaps/ explains them."""
