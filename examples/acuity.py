"""Blue against red laser: patients with both eyes treated, and patients with one."""

import bayesresample as br

both = br.datasets.acuity_paired()
paired = br.compare((both["red"], both["blue"]), paired=True, rope=5, rng=1)
unpaired = br.compare(br.datasets.acuity_unpaired(), value="acuity", group="laser", reference="red", rng=1)
print(*paired.finding, *unpaired.finding, sep="\n")
paired.plot().savefig("acuity.png")
