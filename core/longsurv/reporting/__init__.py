"""From results to the tables, figures and sentences of a report."""
