"""Scoring episodes, intervals and paired comparisons."""
