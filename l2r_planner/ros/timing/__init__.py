"""`bench latency` and `bench scale` over the nodes."""
