"""Sparse coding, and the learning of dictionaries and their dynamics."""
