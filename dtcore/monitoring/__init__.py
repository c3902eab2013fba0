"""Watching a fixed camera: events, anomalies and foreground."""
