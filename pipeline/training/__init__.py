"""The one training loop, with resume, device and precision."""
