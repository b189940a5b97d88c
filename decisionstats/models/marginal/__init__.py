"""What a fit says on average: curves, marginal effects, marginal means and their contrasts."""
