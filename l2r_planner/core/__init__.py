"""Types, settings and errors that every other layer shares."""
