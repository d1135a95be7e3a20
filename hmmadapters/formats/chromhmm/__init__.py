"""The files of ChromHMM (Ernst and Kellis, 2012): binarized marks, and models."""
