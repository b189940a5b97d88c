"""Mixed models: lmer, glmer and their fits."""
