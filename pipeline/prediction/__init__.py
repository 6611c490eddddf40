"""Labelling new images from a few examples of each class."""
