"""Runs, episodes and generations on disk."""
