"""A reproducible study of margin losses for few-shot image classification."""
