"""Regression and mixed models: likelihoods, the Laplace step and the Gibbs sampler."""
