# R's answers on the simulated table. Run in this folder: Rscript models.R
suppressMessages({library(splines); library(sandwich); library(lme4); library(glmmTMB)})
icuSetCollate(locale = "en_US")
d <- read.csv("models_simulated.csv", check.names = FALSE)
families <- list(binomial = binomial(), probit = binomial("probit"), gaussian = gaussian(),
                 poisson = poisson(), gamma = Gamma("log"))
fresh <- d
fresh$x[c(1, 200, 500)] <- c(-4.5, 0.1, 5)
rows <- list()
keep <- function(fitter, family, formula, kind, term, value) {
  rows[[length(rows) + 1]] <<- data.frame(fitter, family, formula, kind, term, value = signif(as.numeric(value), 10))
}

fixed <- function(formula, family = "binomial") {
  fit <- glm(as.formula(formula), families[[family]], d)
  # Restarts polish the answer. A tighter epsilon would also stop R from finding aliased columns.
  for (restart in 1:8) fit <- glm(as.formula(formula), families[[family]], d, etastart = predict(fit))
  put <- function(kind, term, value) keep("glm", family, formula, kind, term, value)
  known <- names(na.omit(coef(fit)))
  put("estimate", names(coef(fit)), coef(fit))
  put("std_error", known, coef(summary(fit))[, 2])
  put("clustered", known, sqrt(diag(vcovCL(fit, cluster = d$user, type = "HC1"))))
  put("loglik", "", logLik(fit))
  put("predicted", "", suppressWarnings(predict(fit, fresh, type = "response"))[c(1, 200, 500)])
}
for (right in c(
  "x * task", "x:mood + w + task", "(x + mood + flag)^2", "mood/x", "x %in% mood + mood", "mood:flag",
  "mood * flag * x - mood:flag:x", "x + mood - 1", "0 + x:mood + flag", "scale(x) + log(w) + I(x^2)",
  "poly(x, 3) * flag", "poly(x, 2, raw = TRUE)", "bs(x, df = 5)", "bs(x, knots = c(-1, 1), degree = 2)",
  "ns(x, df = 3)", "factor(iteration)", "C(factor(mood), contr.sum) + C(factor(task), contr.helmert)",
  "C(factor(iteration), contr.poly)", 'relevel(factor(mood), ref = "mid")', "x + offset(w/10)",
  'factor(mood, levels = c("low", "mid", "high"))', "`reaction time` + sqrt(`reaction time`)",
  'I(x > 0 & w < 3) + I(mood == "low") + I(-x^2/2 + 1)', "scale(w, scale = FALSE) + ifelse(x > 0, x, 0)",
  ". - user - hits - misses - count - measure - wait"
)) fixed(paste("y ~", right))
fixed("y ~ x + mood", "probit")
fixed("cbind(hits, misses) ~ x + mood")
fixed("measure ~ x + mood", "gaussian")
fixed("count ~ x + offset(log(w))", "poisson")
fixed("wait ~ x + mood", "gamma")

mixed <- function(formula, family = "binomial") {
  put <- function(kind, term, value) keep("glmer", family, formula, kind, term, value)
  fit <- glmmTMB(as.formula(formula), d, families[[family]])
  table <- coef(summary(fit))$cond
  put("estimate", rownames(table), table[, 1])
  put("std_error", rownames(table), table[, 2])
  put("loglik", "", logLik(fit))
  put("aic", "", AIC(fit))
  put("fitted", "", fitted(fit)[c(1, 200, 500)])
  for (place in seq_along(VarCorr(fit)$cond)) {
    block <- VarCorr(fit)$cond[[place]]
    group <- sub("\\.1$", "", names(VarCorr(fit)$cond)[place])
    put("spread", paste0("sd ", rownames(block), "|", group), attr(block, "stddev"))
    if (nrow(block) == 2 && block[1, 2] != 0)
      put("spread", paste0("cor ", paste(rownames(block), collapse = ","), "|", group), cov2cor(block)[1, 2])
  }
}
for (right in c(
  "x + (1 | user) + (1 | task)", "x + (1 + x | user) + (1 | task) + (1 | user:task)", "x + (x || user)",
  "x + (1 | user/task)", "x + (0 + x | user)", "w + (x | user)", "0 + mood + x + offset(w/10) + (1 | user)"
)) mixed(paste("y ~", right))
for (groups in c("(1 | user)", "(x | user)")) {
  mixed(paste("y ~ x +", groups), "probit")
  mixed(paste("cbind(hits, misses) ~ x +", groups))
  mixed(paste("measure ~ x +", groups), "gaussian")
  mixed(paste("count ~ x + offset(log(w)) +", groups), "poisson")
  mixed(paste("wait ~ x +", groups), "gamma")
}

formula <- "y ~ x + (1 + x | user) + (1 | task)"
effects <- subset(as.data.frame(ranef(glmer(as.formula(formula), d, binomial))), grpvar == "user")
keep("ranef", "binomial", formula, "estimate", paste(effects$grp, effects$term), effects$condval)
keep("ranef", "binomial", formula, "std_error", paste(effects$grp, effects$term), effects$condsd)
write.csv(do.call(rbind, rows), "models_r.csv", row.names = FALSE)
