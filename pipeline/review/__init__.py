"""Reviewing a change from what is in Git alone."""
