"""`l2r-planner doctor`: checks of the install and of a live graph."""
