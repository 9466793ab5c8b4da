"""Predictions for new people from a joint model."""
