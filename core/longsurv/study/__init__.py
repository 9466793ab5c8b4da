"""Runs whole analyses: the one place where data, estimators and reports meet."""
