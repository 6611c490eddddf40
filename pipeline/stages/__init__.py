"""One thin entry per DVC stage."""
