"""The bootstrap, Bayesian bootstrap, jackknife and tests, on one engine."""
