# Writes btheb.json: a mixed model for repeated measures of HSAUR's BtheB, with an unstructured covariance.
# Usage: Rscript btheb.R BtheB.csv
library(nlme)
wide <- read.csv(commandArgs(TRUE)[1])
months <- c(2, 4, 6, 8)
long <- reshape(wide, direction = "long", varying = paste0("bdi.", months, "m"), v.names = "bdi", timevar = "visit")
long <- transform(long[!is.na(long$bdi), ], month = factor(visit), treated = as.numeric(treatment == "BtheB"))
effects <- function(covariates) {
  fit <- gls(as.formula(paste("bdi ~ 0 + month + month:treated +", covariates)), long,
             correlation = corSymm(form = ~ visit | id), weights = varIdent(form = ~ 1 | month))
  table <- summary(fit)$tTable
  rows <- grepl("treated", rownames(table))
  list(estimate = unname(table[rows, "Value"]), se = unname(table[rows, "Std.Error"]))
}
models <- list(baseline = effects("month:bdi.pre"), adjusted = effects("bdi.pre + drug + length"),
               both = effects("month:bdi.pre + drug + length"))
jsonlite::write_json(models, "btheb.json", digits = 4)
