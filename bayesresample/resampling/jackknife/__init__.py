"""The jackknife."""
