"""The behavioural priors and the paper's planner."""
