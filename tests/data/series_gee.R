# Writes series_gee.json: each visit's log odds ratio or log rate ratio by GEE, with its robust standard error.
library(geepack)
effects <- function(rows, family) {
  rows <- rows[order(rows$id, rows$time), ]
  fit <- geeglm(y ~ 0 + factor(time) + factor(time):treated, family, rows, id = id, corstr = "exchangeable")
  table <- summary(fit)$coefficients
  own <- grepl("treated", rownames(table))
  list(estimate = table[own, 1], se = table[own, 2])
}
trials <- list(
  epil = effects(with(MASS::epil, data.frame(y, id = subject, time = period, treated = 1 * (trt == "progabide"))), poisson),
  respiratory = effects(with(respiratory, data.frame(y = outcome, id = 100 * center + id, time = visit, treated = 1 * (treat == "P"))), binomial),
  ohio = effects(with(ohio, data.frame(y = resp, id, time = age, treated = smoke)), binomial)
)
jsonlite::write_json(trials, "series_gee.json", digits = 4)
