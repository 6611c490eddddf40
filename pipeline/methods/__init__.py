"""Losses and classifiers: tensors in, tensors out."""
