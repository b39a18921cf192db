"""Bags, tubs and L2R recordings in and out, and the datasets that are made of them."""
