"""The tables, figures and methods paragraph of a variability paper."""
