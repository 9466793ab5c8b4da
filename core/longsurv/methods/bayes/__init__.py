"""The Bayesian methods, which are sampled with Stan."""
