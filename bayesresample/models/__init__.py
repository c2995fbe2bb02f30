"""Regression by bootstrap and by posterior, cross-validation and rebalancing."""
