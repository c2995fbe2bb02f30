"""Plant species on the Galapagos: counts that vary far more than Poisson's. Needs the faraway package."""

import numpy as np
from faraway.datasets import galapagos

import bayesresample as br

islands = galapagos.load()
formula = "Species ~ log(Area) + Elevation + Nearest + Scruz + Adjacent"

fit = br.regression(formula, islands, family="poisson", rng=1)
print(fit, end="\n\n")
print(br.regression(formula, islands, family="negative_binomial", method="posterior", rng=1), end="\n\n")
print(fit.derive(lambda b: np.exp(b["log(Area)"] * np.log(2)), "gain from twice the area"))
fit.plot("intervals").savefig("galapagos.png")
