# R's model matrices on a small simulated table. Run in this folder: Rscript formulas.R
suppressMessages({library(splines); library(lme4); library(MASS)})
icuSetCollate(locale = "en_US")
set.seed(1)
n <- 24
d <- data.frame(
  y = replace(round(rnorm(n), 2), c(3, 24), NA), x = c(round(rnorm(n - 1), 2), 3),
  z = replace(round(runif(n), 2), 7, NA), dose = c(rep(c(1, 5, 10, 20), 5), 1, 5, 10, 2),
  f = rep(c("b", "c", "a"), 8), hint = rep(c(TRUE, FALSE), 12),
  low = c(rep(0, 12), 1:12), high = c(1:12, rep(20, 12)), middle = c(1:4, rep(5, 14), 6:11),
  word = rep(c("été", "Eve", "zoo", "Ärger", "ete", "Øre", "ove", "Été", "abe", "Łuk", "mo", "ñu"), 2)
)
write.csv(d, "formulas_simulated.csv", row.names = FALSE, fileEncoding = "UTF-8")
rights <- c(
  "scale(x) + scale(z)", "poly(x, 3) + z", "ns(x, 3)", "bs(x, df = 5)", "scale(poly(x, 1)):f",
  "I(z - mean(z, na.rm = TRUE))", "ns(low, 4)", "bs(low, df = 6)", "ns(high, 4)", "bs(high, df = 6)",
  "ns(middle, 4)", "bs(middle, df = 6)", "ns(x, 3, Boundary.knots = c(-1, 1))",
  "ns(x, knots = quantile(x, c(0.3, 0.6)))", "word", "ordered(dose)", "ordered(f) * x",
  'ordered(f, levels = c("c", "a", "b"))', "factor(dose, ordered = TRUE)", "as.ordered(f)",
  "cut(x, 3)", "cut(x, c(-Inf, 0, 0.5, Inf))", "cut(dose, c(1, 5, 20), include.lowest = TRUE)",
  "cut(dose, c(1, 5, 20), include.lowest = TRUE, right = FALSE)", "cut(low, seq(-4, 12, by = 4))",
  'cut(x, c(-9, 0, 9), labels = c("less", "more"))', "cut(x, 4, labels = FALSE)",
  "cut(x, quantile(x, 0:3/3), include.lowest = TRUE, ordered_result = TRUE)", "0 + cut(1000 * dose, 2)",
  "as.numeric(factor(dose))", "as.numeric(factor(f))", "as.numeric(as.character(factor(dose)))",
  'as.numeric(factor(f, levels = c("c", "none", "a", "b")))', "as.integer(cut(x, 5))",
  'factor(f, labels = c("one", "two", "three"))', 'factor(f, labels = "L")', "factor(low > 3, labels = 1:2)",
  'factor(dose, levels = c(20, 10, 5, 2, 1), labels = c("high", "high", "mid", "low", "low"))',
  "C(factor(f), sum) * x", "C(factor(f), helmert)", "C(factor(f), poly, 1)", "C(factor(f), SAS)",
  "C(factor(f), treatment)", "C(factor(f), contr.sum(3))", "C(factor(f), contr = contr.sdif)",
  "C(factor(f), treatment, base = 2)", "C(factor(f), contr.treatment(3, base = 3))",
  "dummy(f)", 'dummy(f, "a"):x', 'dummy(f, c("a", "c"))', "0 + x:hint", "round(x, 1) + f:hint",
  "interaction(f, hint)", 'x:interaction(dose, f, hint, sep = "_", drop = TRUE)',
  "interaction(hint, dose, lex.order = TRUE)", "as.numeric(interaction(dose, f))"
)
matrices <- lapply(rights, function(right) {
  frame <- suppressWarnings(model.frame(as.formula(paste("y ~", right)), d, drop.unused.levels = TRUE))
  matrix <- model.matrix(terms(frame), frame)
  values <- apply(signif(matrix, 10), 2, paste, collapse = " ")
  data.frame(right, column = colnames(matrix), values)
})
write.csv(do.call(rbind, matrices), "formulas_r.csv", row.names = FALSE, fileEncoding = "UTF-8")
