"""The measurements behind each published table."""
