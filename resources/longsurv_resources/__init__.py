"""Files that ship with LongSurv."""
