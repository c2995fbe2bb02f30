"""Significance tests: by permutation, by the bootstrap, and of tables of counts."""
