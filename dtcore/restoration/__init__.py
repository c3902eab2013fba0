"""Removing noise and occlusions from a clip, with local models of its texture."""
