"""Scoring a driver, and the baselines to set it against."""
