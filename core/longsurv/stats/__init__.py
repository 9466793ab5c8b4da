"""Textbook statistics on plain arrays."""
