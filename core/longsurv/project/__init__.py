"""A project: its data, its analyses, and its file."""
