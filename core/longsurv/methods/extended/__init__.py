"""The joint model for all that the fast kernel cannot hold: real markers, several of them, and updated covariates."""
