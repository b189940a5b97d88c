"""The distributions of a regression's response: their links, coding and residuals."""
