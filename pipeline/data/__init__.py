"""Sources, decoding, splits and episodes."""
