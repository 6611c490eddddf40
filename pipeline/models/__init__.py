"""Encoders, and saving them."""
