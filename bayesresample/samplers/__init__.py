"""Metropolis, Hastings and independence samplers. Each is a proposal for one accept step."""

from bayesresample.samplers.beta import beta_sampler
from bayesresample.samplers.independence import independence_sampler
from bayesresample.samplers.markov import hastings, metropolis
from bayesresample.samplers.simulation import monte_carlo

__all__ = ["beta_sampler", "hastings", "independence_sampler", "metropolis", "monte_carlo"]
