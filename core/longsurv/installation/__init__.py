"""Warming up an installation, and testing it."""
