"""Simulators that we did not write, through Gymnasium."""
