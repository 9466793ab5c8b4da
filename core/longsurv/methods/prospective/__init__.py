"""The prospective model."""
