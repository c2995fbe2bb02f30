"""Plots and text made from plain arrays and tables. Results call these."""
