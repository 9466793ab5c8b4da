"""The Bayesian models: their data and priors, the two samplers, and the run of the chains."""
