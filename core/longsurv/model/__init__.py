"""The plain types that every layer shares. Light to import: the window loads these and no numerical library."""
