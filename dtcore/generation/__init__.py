"""Models of one video, for synthesis and restoration."""
