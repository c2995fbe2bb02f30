"""The jackknife and the bootstrap's variants on ten values, for a statistic that is biased."""

import numpy as np
from scipy import stats

import bayesresample as br

values = br.datasets.exp_mean()["value"]


def exp_of_mean(x):
    return np.exp(x.mean())


print(br.jackknife(values, exp_of_mean), end="\n\n")
result = br.bootstrap(values, exp_of_mean, rng=1)
print(result.summary(["auto", "normal", "basic", "percentile", "bca"]).to_string(index=False), end="\n\n")
for scheme, options in {"balanced": {}, "smoothed": {}, "parametric": {"distribution": stats.norm}}.items():
    print(f"{scheme:>10}:", br.bootstrap(values, exp_of_mean, scheme=scheme, **options, rng=1).interval())
result.plot().savefig("small_samples.png")
