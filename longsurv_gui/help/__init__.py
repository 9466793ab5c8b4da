"""The Help menu: the manual, what LongSurv is, and the check of an installation."""
