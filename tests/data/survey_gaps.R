# Writes survey_gaps.json: R's survey package on the designs of survey_weights.R, with most outcomes missing.
library(survey)
pupils <- as.data.frame(nlme::MathAchieve)
pupils$school <- as.integer(factor(as.character(pupils$School)))
pupils <- transform(pupils, h = (school - 1) %/% 2, w = 10 + 5 * school %% 7, x = SES)
pupils <- transform(pupils, y = ifelse(school %% 3 > 0 & SES > 0, MathAch + h, NA))
homes <- transform(MASS::Boston, h = rad, w = 20 + tax / 10, x = ptratio)
homes <- transform(homes, y = ifelse(round(10 * age) %% 3 == 0, medv + 10 * h, NA))
both <- function(x) list(estimate = as.vector(coef(x)), se = as.vector(SE(x)))
fits <- function(design) list(mean = both(svymean(~y, design, na.rm = TRUE)), regression = both(svyglm(y ~ x, design)))
jsonlite::write_json(list(
  homes = fits(svydesign(~1, strata = ~h, weights = ~w, data = homes)),
  pupils = fits(svydesign(~school, strata = ~h, weights = ~w, data = pupils))
), "survey_gaps.json", digits = 12)
