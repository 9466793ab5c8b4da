"""One reader per family of formats; each gives a `RawTable`."""
