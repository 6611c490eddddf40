"""Searching for a method's settings, on validation classes."""
