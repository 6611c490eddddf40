"""`make bench`: the product timed beside easyfsl, in one run."""
