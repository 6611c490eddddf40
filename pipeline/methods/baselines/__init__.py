"""The thesis's other baselines: a file for each, and the parts that two of them share."""
