# Writes survey.json: standard errors from R's survey package for the table that tests/resampling/test_strata.py makes.
library(survey)
i <- 0:119
d <- data.frame(x = sin(i * 1.7) + 2, cluster = i %/% 2)
d$y <- 1 + d$x + 2 * cos(i * i * 0.37) + d$cluster %/% 10
d$z <- as.numeric(cos(i * i * 0.11) + d$x > 2)
found <- list()
for (size in c(2, 3, 5, 20)) for (unit in c("row", "cluster")) {
  d$id <- if (unit == "row") i else d$cluster
  d$h <- d$id %/% size
  plain <- svydesign(~id, strata = ~h, weights = ~1, data = d)
  errors <- function(design) list(
    mean = SE(svymean(~y, design)),
    ratio = SE(svyratio(~y, ~x, design)),
    gaussian = SE(svyglm(y ~ x, design)),
    binomial = SE(svyglm(z ~ x, design, family = quasibinomial(), control = list(epsilon = 1e-13)))
  )
  both <- list(linearised = errors(plain), jackknife = errors(as.svrepdesign(plain, type = "JKn")))
  found[[paste(unit, size)]] <- rapply(both, as.vector, how = "list")
}
jsonlite::write_json(found, "survey.json", digits = 12)
