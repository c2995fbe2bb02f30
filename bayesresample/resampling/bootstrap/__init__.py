"""The bootstrap and the Bayesian bootstrap, and their intervals."""
