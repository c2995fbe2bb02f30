"""Each stage's mean with its error bar, resampling plots within their site."""

import bayesresample as br

stages = br.datasets.stages()
result = br.bootstrap(stages, "mean", value="similarity", group="stage", strata="site", contrast=None, rng=1)
print(result)
result.plot("intervals").savefig("stratified_means.png")
