"""One module for each executable. A node converts, makes one call and publishes."""
