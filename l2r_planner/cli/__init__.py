"""The l2r-planner command: arguments and wiring."""
