"""The tables and figures that several kinds of study share. Nothing is estimated here."""
