"""The Gaussian process: kernels, beliefs, the fit of its parameters, and Bayesian optimisation."""
