"""Schemes: how each replicate's rows or values are chosen. None of them knows a statistic."""
