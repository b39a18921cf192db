"""The three phases and the update between episodes."""
