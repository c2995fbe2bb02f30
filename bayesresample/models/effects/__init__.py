"""Means and effects in the outcome's units, from one step: predict for changed rows, and average."""
