"""Making more of a clip, from a model of its whole frames."""
