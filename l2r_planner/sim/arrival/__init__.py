"""Learn-to-Race's Arrival simulator: the bridge to it, and a server that stands in for it."""
