"""Do obese women spend more energy? Three tests, each with its own null."""

import bayesresample as br

energy = br.datasets.energy()
design = {"value": "energy", "group": "group", "alternative": "greater", "rng": 1}

permutation = br.permutation_test(energy, "mean", **design, exact=True)
print(permutation, end="\n\n")
print(br.bootstrap_test(energy, **design, null="distributions"), end="\n\n")
print(br.bootstrap_test(energy, **design, null="means"))
permutation.plot().savefig("energy_tests.png")
