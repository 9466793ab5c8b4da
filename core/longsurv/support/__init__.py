"""Plumbing that knows nothing of markers: errors, options, progress, threads and safe writes."""
