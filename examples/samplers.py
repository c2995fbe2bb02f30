"""Metropolis on six states, Hastings with a lopsided proposal, and an independence sampler of a Beta."""

import bayesresample as br

walk = br.metropolis([0.2, 0.18, 0.04, 0.04, 0.13, 0.41], rng=1)
lopsided = br.hastings([0.1, 0.2, 0.3, 0.4], proposal=[0.4, 0.3, 0.2, 0.1], rng=1)
beta = br.beta_sampler(2.7, 6.3, rng=1)
print(walk, lopsided, beta, sep="\n\n")
walk.plot().savefig("samplers.png")
