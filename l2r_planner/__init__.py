"""Learns to race from one camera with an episodic-memory planner."""
