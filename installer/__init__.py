"""Builds the installers; docs/install.md says how."""
