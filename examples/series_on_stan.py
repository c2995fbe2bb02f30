"""The article's model on Stan, summarized with ArviZ. Run `bayesresample install-stan` first."""

import arviz

import bayesresample as br

rows = br.datasets.two_group_article()
# These series were simulated with no subject effects, so the rows really are independent.
fit = br.two_group_series(
    rows, time="time", value="value", group="group", subject=None, model="article", engine="stan", rng=1
)
print(fit, fit.average(8, 12), sep="\n\n")
print(arviz.summary(fit.to_arviz(), var_names=["sigma_obs", "sigma_trend", "sigma_difference"]))
fit.plot().savefig("series_on_stan.png")
