"""Planning a study by simulation: checks of a fit, recovery and power."""
