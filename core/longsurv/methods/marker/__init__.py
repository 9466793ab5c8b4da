"""The model of a real marker: its scale, its limits, its errors and its scatter, and how they are chosen."""
