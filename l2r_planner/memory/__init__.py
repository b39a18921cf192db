"""The episodic memory: trajectory points, returns, the latent grid and retrieval."""
