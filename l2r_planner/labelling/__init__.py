"""The page on which a user draws the road."""
