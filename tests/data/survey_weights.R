# Writes survey_weights.json: what R's survey package makes of two real tables under made-up weights and strata.
library(survey)
pupils <- as.data.frame(nlme::MathAchieve)
pupils$school <- as.integer(factor(as.character(pupils$School)))
pupils <- transform(pupils, h = (school - 1) %/% 2, w = 10 + 5 * school %% 7, high = as.numeric(MathAch > 18))
homes <- transform(MASS::Boston, h = rad, w = 20 + tax / 10, old = age > 70)
both <- function(x) list(estimate = as.vector(coef(x)), se = as.vector(SE(x)))
of_homes <- function(design) list(
  mean = both(svymean(~medv, design)),
  total = both(svytotal(~rm, design)),
  ratio = both(svyratio(~medv, ~rm, design)),
  var = both(svyvar(~medv, design)),
  by = both(svyby(~medv, ~old, design, svymean)),
  total_by = both(svyby(~rm, ~old, design, svytotal)),
  regression = both(svyglm(medv ~ ptratio + nox, design)),
  quantiles = as.vector(coef(svyquantile(~medv, design, c(0.25, 0.5, 0.9)))),
  effect = as.vector(deff(svymean(~medv, design, deff = "replace")))
)
schools <- svydesign(~school, strata = ~h, weights = ~w, data = pupils)
set.seed(1)
rao_wu <- as.svrepdesign(schools, type = "subbootstrap", replicates = 4000)
jsonlite::write_json(list(
  homes = of_homes(svydesign(~1, strata = ~h, weights = ~w, data = homes)),
  pupils = list(
    mean = both(svymean(~high, schools)),
    total = both(svytotal(~high, schools)),
    by = both(svyby(~high, ~Sex, schools, svymean)),
    regression = both(svyglm(high ~ SES + Minority, schools, family = quasibinomial(), epsilon = 1e-13)),
    resampled = both(svyglm(high ~ SES + Minority, rao_wu, family = quasibinomial())),
    effect = as.vector(deff(svymean(~high, schools, deff = "replace")))
  )
), "survey_weights.json", digits = 12)
