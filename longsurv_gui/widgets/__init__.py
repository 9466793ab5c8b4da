"""Widgets that know nothing of the project. All of them show text as plain text."""
