# Writes emmeans.json. Run it in this folder: Rscript emmeans.R
suppressMessages({library(emmeans); library(jsonlite)})
set.seed(1)
fit <- lm(mpg ~ factor(cyl) + wt, mtcars)
means <- emmeans(fit, "cyl")
against <- contrast(means, "trt.vs.ctrl")
limits <- function(grid, ...) {
  table <- as.data.frame(confint(grid, ...))
  list(estimate = table[[2]], low = table$lower.CL, high = table$upper.CL)
}
write_json(list(
  means = limits(means),
  means_together = limits(means, adjust = "mvt"),
  effects = limits(against, adjust = "none"),
  effects_together = limits(against, adjust = "mvt")
), "emmeans.json", digits = 8)
