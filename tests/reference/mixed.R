# A simulated, unbalanced study with empty cells, and the answers of lmerTest, glmmTMB and ordinal on it.
# Run in this folder: Rscript mixed.R
suppressMessages({library(lmerTest); library(glmmTMB); library(ordinal)})
set.seed(1)
d <- expand.grid(user = sprintf("u%02d", 1:30), item = sprintf("i%02d", 1:28), stringsAsFactors = FALSE)
user <- as.integer(factor(d$user))
item <- as.integer(factor(d$item))
d$group <- c("a", "b", "c")[findInterval(user, c(1, 6, 15))]
d$level <- c("easy", "hard", "mid")[item %% 3 + 1]
d$x <- round(rnorm(nrow(d), 1), 2)
d$w <- sample(1:4, nrow(d), TRUE)
own <- rnorm(30, 0, 0.7)
eta <- 0.3 * d$x + 0.4 * (d$group == "b") + own[user] + (0.3 * own + rnorm(30, 0, 0.35))[user] * d$x +
  rnorm(28, 0, 0.5)[item] + rnorm(90, 0, 0.4)[user * 3 - item %% 3]
d$measure <- round(50 + 10 * (eta + rnorm(nrow(d))), 1)
d$y <- rbinom(nrow(d), 1, plogis(eta - 0.4))
d$share <- rbinom(nrow(d), d$w, plogis(eta - 0.4)) / d$w
d$count <- rnbinom(nrow(d), mu = exp(0.5 + 0.7 * eta), size = 2)
d$rating <- findInterval(eta + rlogis(nrow(d)), c(-1, 0, 1.5, 2.5)) + 1
d <- d[runif(nrow(d)) < runif(30, 0.25, 1)[user] & !(d$group == "a" & d$level == "mid"), ]
write.csv(d, "mixed_simulated.csv", row.names = FALSE, quote = FALSE)
d <- read.csv("mixed_simulated.csv")

rows <- list()
recorder <- function(fitter, formula, settings) function(kind, term, value) {
  rows[[length(rows) + 1]] <<- data.frame(fitter, formula, settings, kind, term, value = signif(as.numeric(value), 8))
}
spreads <- function(put, blocks) for (place in seq_along(blocks)) {
  block <- blocks[[place]]
  group <- sub("\\.[0-9]$", "", names(blocks)[place])
  put("spread", paste0("sd ", rownames(block), "|", group), sqrt(diag(block)))
}

linear <- function(formula, reml = TRUE, weighted = FALSE) {
  put <- recorder("lmer", formula, sprintf('{"reml": %s%s}', tolower(reml), if (weighted) ', "weights": "w"' else ""))
  d$prior <- if (weighted) d$w else 1
  tight <- lmerControl("bobyqa", optCtrl = list(rhoend = 1e-9))
  fit <- lmer(as.formula(formula), d, REML = reml, weights = prior, control = tight)
  table <- coef(summary(fit))
  for (column in 1:3) put(c("estimate", "std_error", "df")[column], rownames(table), table[, column])
  put("p_value", rownames(table), table[, 5])
  put("loglik", "", logLik(fit))
  put("sigma", "", sigma(fit))
  put("singular", "", isSingular(fit))
  joint <- contestMD(fit, diag(nrow(table))[-1, , drop = FALSE])
  put("joint", c("statistic", "den_df", "p_value"), joint[c("F value", "DenDF", "Pr(>F)")])
  spreads(put, VarCorr(fit))
}
linear("measure ~ x + group + (1 | user)")
linear("measure ~ x + group + (1 | user)", reml = FALSE)
linear("measure ~ x * group + (x | user)")
linear("measure ~ x * group + (x || user)")
linear("measure ~ group * level + x + (x | user) + (1 | item)")
linear("measure ~ group * level + x + (x | user) + (1 | item)", reml = FALSE, weighted = TRUE)
linear("measure ~ group + level + (1 | user) + (1 | item) + (1 | user:level)", weighted = TRUE)
linear("measure ~ group + level + offset(x) + (level | user) + (1 | item)")
linear("measure ~ x + group + (x | user) + (x | item)")
linear("measure ~ x + w + (x + w || user) + (w || item)")

generalized <- function(formula, family, settings, weighted = FALSE) {
  put <- recorder("glmer", formula, settings)
  d$prior <- if (weighted) d$w else 1
  fit <- glmmTMB(as.formula(formula), d, family, weights = prior)
  table <- coef(summary(fit))$cond
  if (length(table)) for (column in 1:2) put(c("estimate", "std_error")[column], rownames(table), table[, column])
  put("loglik", "", logLik(fit))
  if (fit$modelInfo$family$family == "nbinom2") put("theta", "", sigma(fit))
  spreads(put, VarCorr(fit)$cond)
}
crossed <- "~ group * level + x + (x | user) + (1 | item)"
generalized(paste("y", crossed), binomial(), "{}")
generalized(paste("y", crossed), binomial("cloglog"), '{"link": "cloglog"}')
generalized(paste("share", crossed), binomial(), '{"weights": "w"}', TRUE)
generalized(paste("count", crossed), nbinom2(), '{"family": "negative_binomial"}')
generalized("count ~ x + (1 | user)", poisson(), '{"family": "poisson", "weights": "w"}', TRUE)
generalized("y ~ 0 + offset(x/3) + (1 | user)", binomial(), "{}")

ordered_response <- function(right, link) {
  put <- recorder("glmer", paste("rating", right), sprintf('{"family": "ordinal", "link": "%s"}', link))
  d$user <- factor(d$user)
  d$item <- factor(d$item)
  fit <- clmm(as.formula(paste("ordered(rating)", right)), d, link = link,
              control = clmm.control(gradTol = 1e-8, maxIter = 200))
  table <- coef(summary(fit))
  for (column in 1:2) put(c("estimate", "std_error")[column], rownames(table), table[, column])
  put("loglik", "", logLik(fit))
  spreads(put, VarCorr(fit))
}
ordered_response("~ group + x + (1 | user) + (1 | item)", "logit")
ordered_response("~ group + x + (x | user)", "probit")
write.csv(do.call(rbind, rows), "mixed_r.csv", row.names = FALSE)
