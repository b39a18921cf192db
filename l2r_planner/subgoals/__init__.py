"""Learning from trajectories via sub-goal discovery (Paul, van Baar and Roy-Chowdhury, 2019)."""
