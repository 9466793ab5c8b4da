"""Several studies of a project in one report."""
