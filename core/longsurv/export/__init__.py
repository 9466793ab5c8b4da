"""Renders a report to files and to the terminal."""
