"""A log-likelihood that torch can differentiate. It needs torch, but not pomegranate."""
