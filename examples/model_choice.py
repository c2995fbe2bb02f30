"""Choosing between models by leave-one-out cross-validation."""

import bayesresample as br

models = ["math ~ verbal", "math ~ log(verbal)", "math ~ poly(verbal, 2)"]
result = br.cross_validate(models, br.datasets.iq(), folds="loo")
print(result, f"Best: {result.best}", sep="\n")
result.plot().savefig("model_choice.png")
