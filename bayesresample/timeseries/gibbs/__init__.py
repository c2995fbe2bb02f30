"""The built-in engine: one filter, and the Gibbs sweeps that are made from it."""
