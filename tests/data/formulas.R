# Makes formulas.csv and formulas.json: simulated rows, and what lm and glm make of each formula in
# formulas.txt. Run it in this folder with Rscript.
library(splines)
invisible(Sys.setlocale("LC_COLLATE", "C"))
# pandas' ordered Categoricals keep treatment contrasts. Formulas that ask for ordered() get R's default.
treatment <- c("contr.treatment", "contr.treatment")
polynomial <- c("contr.treatment", "contr.poly")

set.seed(1)
size <- 166
pick <- function(values) sample(values, size, replace = TRUE)
normal <- function(mean, sd) round(rnorm(size, mean, sd), 2)
d <- data.frame(
  x = round(runif(size, 0.2, 9), 2), z = normal(0, 1), w = round(runif(size, 0.5, 3), 2),
  age = pick(18:80), year = pick(1990:2020), k = pick(0:4), income = pick(20:90) * 100000L, n = pick(8:30),
  a = pick(c(TRUE, FALSE)), b = pick(c(TRUE, FALSE)),
  g = pick(c("a", "b", "c")), sex = pick(c("F", "M")), code = pick(c("1", "2", "10")),
  arm = pick(c("placebo", "low", "high")), site = pick(c(10, 20, 40)), edu = pick(c("school", "college", "phd")),
  pre = normal(50, 8), Sepal.Length = normal(6, 1), `dose (mg)` = pick(c(0, 5, 10, 20)), `2nd` = normal(0, 1),
  yield = normal(30, 4), class = pick(c("first", "second")), lambda = normal(1, 1), C = normal(0, 1),
  log = normal(5, 1), df = normal(0, 1), check.names = FALSE
)
signal <- with(d, 0.15 * x - 0.4 * z + 0.5 * a + 0.4 * (g == "b") - 1)
d$y <- round(exp(1.3 + 0.3 * signal + rnorm(size, 0, 0.3)), 2)
d$post <- round(d$pre + 2 * signal + rnorm(size), 2)
d$sick <- rbinom(size, 1, plogis(signal))
d$status <- ifelse(rbinom(size, 1, plogis(signal)) == 1, "yes", "no")
d$dead <- rbinom(size, d$n, plogis(signal))
d$alive <- d$n - d$dead
d$count <- rpois(size, d$w * exp(1 + 0.5 * signal))
# Two of the new rows lie beyond the model's own.
d$x[165:166] <- c(0.05, 10.5)
write.csv(d, "formulas.csv", row.names = FALSE, quote = FALSE)

d$arm <- factor(d$arm, c("placebo", "low", "unused", "high"))
d$site <- factor(d$site)
d$edu <- factor(d$edu, c("school", "college", "phd"), ordered = TRUE)
own <- d[1:160, ]
new <- d[161:166, ]
knots <- c(3, 6)
threshold <- 4
hinge <- function(x, at) (x - at) * (x > at)

reference <- function(line) {
  fields <- trimws(strsplit(line, ";")[[1]])
  option <- function(name) sub("^[a-z]+: *", "", grep(paste0("^", name, ":"), fields, value = TRUE))
  options(contrasts = if (grepl("ordered", fields[1])) polynomial else treatment)
  columns <- if (length(option("columns"))) strsplit(option("columns"), " ")[[1]] else names(own)
  arguments <- list(as.formula(fields[1]), data = own[columns])
  if (length(option("weights"))) arguments$weights <- own[[option("weights")]]
  fit <- if (length(option("family"))) {
    do.call(glm, c(arguments, family = option("family"), epsilon = 1e-14))
  } else {
    do.call(lm, arguments)
  }
  predicted <- function(rows) {
    tryCatch(unname(suppressWarnings(predict(fit, rows, type = "response"))), error = function(error) NA)
  }
  # R recomputes mean(x) and the like from new rows, and then even its own rows get other predictions.
  is_stable <- isTRUE(all.equal(predicted(own[1:6, ]), unname(fitted(fit)[1:6])))
  list(
    names = I(names(coef(fit))), coefficients = I(unname(coef(fit))), fitted = unname(fitted(fit)[1:6]),
    predicted = if (is_stable && !anyNA(predicted(new))) predicted(new) else NA
  )
}

lines <- grep("^(#|$)", readLines("formulas.txt"), value = TRUE, invert = TRUE)
json <- function(value) jsonlite::toJSON(value, auto_unbox = TRUE, digits = I(11), na = "null")
entries <- vapply(lines, function(line) paste0(json(line), ": ", json(reference(line))), "")
writeLines(c("{", paste(entries, collapse = ",\n"), "}"), "formulas.json")
