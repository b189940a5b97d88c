# Tests of terms, marginal means and contrasts from lmerTest, car and emmeans, on a simulated table.
# Run `Rscript tests/reference/marginal.R` from the project's root; it writes marginal_r.csv.
suppressMessages({library(lmerTest); library(emmeans); library(glmmTMB)})
emm_options(lmer.df = "satterthwaite")
set.seed(1)

full <- read.csv("tests/reference/marginal_simulated.csv", stringsAsFactors = TRUE)
holed <- subset(full, !(group == "mild" & task == "b"))
cornered <- subset(full, !(group == "control" & task == "a") & !(group == "severe" & task == "c" & hint))
tight <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-10))
exact <- glm.control(epsilon = 1e-12)

models <- suppressMessages(list(
  lm = lm(measure ~ group * task * hint + group * x, full),
  lm_holed = lm(measure ~ group * task + x, holed),
  lm_nested = lm(measure ~ task + item + group, full),
  lm_log = lm(log(measure) ~ group * poly(x, 2) + factor(dose), full),
  logistic = glm(y ~ group * task + hint * x, binomial, full, control = exact),
  cloglog = glm(y ~ group + task, binomial("cloglog"), full, control = exact),
  poisson = glm(count ~ group * task + offset(log(w)), poisson, full, control = exact),
  negative_binomial = MASS::glm.nb(count ~ group + task + log(w), full, control = glm.control(1e-12, 100)),
  ordinal = ordinal::clm(ordered(rating) ~ group * hint + x, data = full),
  lmer = lmer(measure ~ group * task + group * x + (x | user), full, control = tight),
  lmer_holed = lmer(measure ~ group * task + x + (1 | user), holed, control = tight),
  lmer_cornered = lmer(measure ~ group * task * hint + (1 | user), cornered, control = tight),
  lmer_lone = lmer(measure ~ task + (task | user), full, control = tight),
  lmer_lone_ordered = lmer(measure ~ ordered(task) + (task | user), full, control = tight),
  lmer_weighted = lmer(measure ~ group * task * hint + (hint | user) + (1 | user:task), full, weights = w, control = tight),
  glmer = glmmTMB(y ~ group * task + x + (1 | user), full, binomial)
))

rows <- list()
keep <- function(model, job, ...) {
  columns <- c("estimate", "std_error", "statistic", "df", "den_df", "p_value", "conf_low", "conf_high")
  table <- data.frame(...)
  table[setdiff(columns, names(table))] <- NA
  rows[[length(rows) + 1]] <<- data.frame(model, job, signif(table[columns] + 0, 7))
}

for (name in grep("^lmer", names(models), value = TRUE)) for (type in 2:3) {
  table <- suppressMessages(anova(models[[name]], type = type))
  keep(name, paste("type", type), statistic = table$F, df = table$NumDF, den_df = table$DenDF, p_value = table$Pr)
}

# car's type III is right only with contrasts that sum to 0, and needs every cell.
by_car <- function(name, type) {
  old <- options(contrasts = c("contr.sum", "contr.poly"))
  on.exit(options(old))
  model <- update(models[[name]])
  is_linear <- identical(class(model), "lm")
  table <- suppressMessages(
    if (is_linear) car::Anova(model, type = type)
    else car::Anova(model, type = type, test.statistic = if (inherits(model, "glm")) "Wald" else "Chisq")
  )
  table <- table[!rownames(table) %in% c("(Intercept)", "Residuals"), ]
  keep(name, paste("type", type), statistic = table[[if (is_linear) "F value" else "Chisq"]], df = table$Df,
       den_df = if (is_linear) df.residual(model) else Inf, p_value = table$Pr)
}
for (name in c("lm", "lm_log", "logistic", "poisson", "glmer")) for (type in 2:3) by_car(name, type)
by_car("lm_holed", 2)

grid_of <- function(name, specs, ...) suppressMessages(emmeans(models[[name]], specs, ...))
# emtrends takes a forward difference, whose default step is too coarse for three digits on a curve.
slopes_of <- function(name, specs, ...) suppressMessages(emtrends(models[[name]], specs, "x", delta.var = 1e-4, ...))
record <- function(name, job, grid, ...) {
  table <- summary(grid, infer = TRUE, ...)
  limits <- attr(table, "clNames")
  keep(name, job, estimate = table[[attr(table, "estName")]], std_error = table$SE, df = table$df,
       p_value = table$p.value, conf_low = table[[limits[1]]], conf_high = table[[limits[2]]])
}

for (name in c("lm", "lm_holed", "logistic", "poisson", "lmer", "lmer_holed", "lmer_cornered", "glmer")) {
  record(name, "means", grid_of(name, ~ group))
  record(name, "pairs by task", pairs(grid_of(name, ~ group | task)))
}
for (name in c("lm", "lm_log", "lmer")) {
  record(name, "slopes", slopes_of(name, ~ group))
  record(name, "pairs of slopes", pairs(slopes_of(name, ~ group)))
}
for (name in c("lm_log", "logistic", "cloglog", "poisson", "negative_binomial", "glmer")) {
  record(name, "response means", grid_of(name, ~ group), type = "response")
  record(name, "response pairs", pairs(regrid(grid_of(name, ~ group))))
  if (name != "cloglog") record(name, "ratios", pairs(grid_of(name, ~ group)), type = "response")
}
for (name in c("lm", "lmer")) {
  record(name, "reference", contrast(grid_of(name, ~ group), "trt.vs.ctrl", ref = 2), adjust = "mvt")
  record(name, "custom", contrast(grid_of(name, ~ group), list(c(-1, 0.5, 0.5), c(0, -1, 1))), adjust = "holm")
  record(name, "proportional", grid_of(name, ~ group, weights = "proportional"))
  record(name, "at", grid_of(name, ~ group | x, at = list(x = c(0, 2), task = c("a", "c"))))
}
record("lm_holed", "pairs of cells", pairs(grid_of("lm_holed", ~ group * task)))
record("lm_nested", "tasks", grid_of("lm_nested", ~ task))
record("lm_nested", "means", grid_of("lm_nested", ~ group))
record("lm_log", "doses", pairs(grid_of("lm_log", ~ dose)))
record("ordinal", "means", grid_of("ordinal", ~ group))
record("ordinal", "pairs", pairs(grid_of("ordinal", ~ group)))
record("ordinal", "categories", grid_of("ordinal", ~ group * hint, mode = "mean.class"))
record("logistic", "response slopes", slopes_of("logistic", ~ group * task * hint, regrid = "response"))

linear <- lapply(c(measure ~ x, measure ~ x + group * task), glm, data = full)
table <- anova(linear[[1]], linear[[2]], test = "F")[2, ]
keep("two glm", "F", statistic = table$F, df = table$Df, den_df = table$`Resid. Df`, p_value = table$Pr)
table <- suppressMessages(anova(lmer(measure ~ x + (x | user), full, control = tight), models$lmer))[2, ]
keep("two lmer", "chisq", estimate = table$AIC, statistic = table$Chisq, df = table$Df, p_value = table$Pr)

write.csv(do.call(rbind, rows), "tests/reference/marginal_r.csv", row.names = FALSE, quote = FALSE, na = "")
