"""Decision maps: clustering one sequence, and the shapes of its clusters."""
