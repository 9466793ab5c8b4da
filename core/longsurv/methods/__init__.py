"""The methods that relate a marker to an event. Each takes a cohort and gives a fit."""
