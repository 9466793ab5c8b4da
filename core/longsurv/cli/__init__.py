"""The command line. Each command is a module with `add_flags` and `run`, imported only when it is called."""
