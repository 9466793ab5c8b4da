"""The joint model: its likelihood, its fit, and what can be predicted and simulated from it."""
