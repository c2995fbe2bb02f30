"""A correlation by the bootstrap, beside Fisher's interval."""

import bayesresample as br

result = br.bootstrap(br.datasets.iq(), "correlation", value=["verbal", "math"], rng=1)
for method in ("auto", "bca", "fisher"):
    print(result.interval(method))
result.plot().savefig("correlation.png")
