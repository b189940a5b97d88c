"""What all regressions share, and glm."""
