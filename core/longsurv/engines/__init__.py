"""Numerical fitting on plain arrays. Nothing here knows of cohorts, labels or messages."""
