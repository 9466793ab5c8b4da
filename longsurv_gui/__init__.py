"""The window. It computes nothing itself: all work goes through `longsurv.api` in a worker process."""
