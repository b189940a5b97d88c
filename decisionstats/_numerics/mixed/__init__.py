"""Mixed models: their sparse algebra, REML, the Laplace approximation and the Gibbs sampler."""
