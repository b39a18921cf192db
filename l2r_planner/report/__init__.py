"""Figures and video."""
