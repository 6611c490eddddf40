"""Training by our own recipe. Its settings and its network are in `methods/best.py`."""
