"""The kinds of analysis that a project can hold, each in its own folder."""
