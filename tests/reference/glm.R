# R's answers for weights, families and clustered errors, on an unbalanced part of the simulated table.
# Run in this folder: Rscript glm.R
suppressMessages({library(sandwich); library(estimatr); library(MASS); library(ordinal); library(emmeans)})
d <- read.csv("models_simulated.csv", check.names = FALSE)
# As `unbalanced` in tests/models/regression_cases.py.
number <- as.integer(substring(d$user, 2))
d <- transform(d, group = ifelse(number < 3, "few", "many"), n = hits + misses + iteration %% 3,
               rating = findInterval(measure, c(5, 20, 30, 50)) + 1)
d$share <- d$hits / d$n
d <- d[number < 14 & (seq_along(number) - 1) %% 36 < 3 + (number * 7 + 20) %% 34, ]
d <- d[!(d$group == "few" & d$mood == "low"), ]

rows <- list()
keeper <- function(formula, family, link, weights) function(kind, value) {
  term <- if (is.null(names(value))) "" else names(value)
  rows[[length(rows) + 1]] <<- data.frame(formula, family, link, weights, kind, term, value = signif(as.numeric(value), 10))
}
weighted <- function(weights) transform(d, given = if (weights == "") 1 else d[[weights]])
errors <- function(covariance) sqrt(diag(covariance))

# CR2 is that of the weighted least squares problem that the last step of the fit solves. Under the log
# link, the leverages are those of the problem with each user's weights times their own level.
keep_cr2 <- function(put, fit) {
  root <- sqrt(weights(fit, "working"))
  x <- model.matrix(fit)[, !is.na(coef(fit))] * root
  e <- residuals(fit, "working") * root
  total <- function(values) ave(values, d$user, FUN = sum)
  level <- if (family(fit)$link == "log") 1 + total(e * root) / (total(root^2) + summary(fit)$dispersion) else 1
  own <- x * sqrt(level)
  robust <- lm_robust(I(e / sqrt(level)) ~ 0 + own, clusters = d$user, se_type = "CR2")
  rebread <- solve(crossprod(x), crossprod(own))
  put("cr2", errors(rebread %*% vcov(robust) %*% t(rebread)))
  put("df", setNames(robust$df, colnames(x)))
}
keep_fit <- function(put, fit) {
  put("estimate", na.omit(coef(fit)))
  put("std_error", coef(summary(fit))[, 2])
  put("aic", AIC(fit))
  put("r_squared", 1 - fit$deviance / fit$null.deviance)
  put("hc1", errors(vcovCL(fit, cluster = d$user, type = "HC1")))
  keep_cr2(put, fit)
}
fixed <- function(formula, family, link, weights = "") {
  distribution <- get(sub("gamma", "Gamma", family))(link)
  table <- weighted(weights)
  fit <- glm(as.formula(formula), distribution, table, given)
  for (restart in 1:20) fit <- glm(as.formula(formula), distribution, table, given, etastart = predict(fit))
  keep_fit(keeper(formula, family, link, weights), fit)
}
fixed("measure ~ x + group * mood", "gaussian", "identity")
fixed("measure ~ 0 + x + w", "gaussian", "identity")
fixed("measure ~ x * group", "gaussian", "identity", "w")
for (link in c("logit", "probit", "cloglog")) fixed("y ~ x + group + mood", "binomial", link)
fixed("y ~ x + group", "binomial", "logit", "n")
fixed("share ~ x + group", "binomial", "logit", "n")
fixed("cbind(hits, misses) ~ x + group", "binomial", "cloglog", "iteration")
fixed("count ~ x + group + offset(log(w))", "poisson", "log", "n")
fixed("wait ~ x + group", "gamma", "log", "w")
fixed("wait ~ mood + group", "gamma", "inverse")

for (weights in c("", "n")) {
  formula <- "count ~ x + group + offset(log(w))"
  fit <- glm.nb(as.formula(formula), weighted(weights), given, control = glm.control(1e-13, 200))
  put <- keeper(formula, "negative_binomial", "log", weights)
  keep_fit(put, fit)
  put("theta", fit$theta)
}

rated <- function(right, link, weights = "") {
  table <- transform(weighted(weights), rating = ordered(rating))
  fit <- clm(as.formula(paste("rating ~", right)), data = table, weights = given, link = link, gradTol = 1e-9)
  put <- keeper(paste("rating ~", right), "ordinal", link, weights)
  put("estimate", coef(fit))
  put("std_error", errors(vcov(fit)))
  put("aic", AIC(fit))
  put("probabilities", predict(fit, table[1, names(table) != "rating"])$fit)
  if (right == "mood") {
    other <- polr(rating ~ mood, table, Hess = TRUE, control = list(reltol = 1e-14))
    correction <- (nrow(table) - 1) / (nrow(table) - other$edf)
    put("hc1", errors(vcovCL(other, cluster = table$user, type = "HC0") * correction)[names(coef(fit))])
    means <- summary(emmeans(fit, "mood", mode = "mean.class", data = table))
    put("mean", means$mean.class)
    put("mean_error", means$SE)
    put("r_squared", 1 - fit$logLik / clm(rating ~ 1, data = table)$logLik)
  }
}
for (link in c("logit", "probit", "cloglog")) rated("x * group + mood", link)
rated("x + offset(w/10)", "logit", "n")
rated("mood", "logit")
write.csv(do.call(rbind, rows), "glm_r.csv", row.names = FALSE)
