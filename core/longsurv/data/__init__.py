"""From files to a cohort, and from a cohort to the rows of each model."""
