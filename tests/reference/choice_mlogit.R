# Simulates a bandit with varying offers, and records mlogit's fit. Run in this folder: Rscript choice_mlogit.R
suppressMessages(library(mlogit))
set.seed(1)
arms <- letters[1:4]
wide <- list()
long <- list()
for (user in 1:6) for (game in 1:2) {
  times <- rep(0, 4)
  last <- rep(0, 4)
  for (iteration in 1:25) {
    has <- seq(4) %in% sample(4, sample(2:4, 1))
    arm <- sample(4, 1, prob = has * exp(c(0, 0.3, -0.4, 0.1) + last + 0.1 * times))
    id <- length(wide) + 1
    wide[[id]] <- data.frame(user, "function" = game, iteration, arm = arms[arm], score = rpois(1, 5),
                             t(setNames(as.integer(has), paste0("has_", arms))), check.names = FALSE)
    long[[id]] <- data.frame(id, option = arms, chosen = seq(4) == arm, last, times, late = last * iteration)[has, ]
    last <- as.numeric(seq(4) == arm)
    times <- times + last
  }
}
fit <- mlogit(chosen ~ last + times + late, dfidx(do.call(rbind, long), idx = c("id", "option")), tol = 1e-12, ftol = 1e-14)
found <- coef(summary(fit))
write.csv(do.call(rbind, wide), "choice_simulated.csv", row.names = FALSE, quote = FALSE)
write.csv(data.frame(term = c("optionb", "optionc", "optiond", "repeat", "times_chosen", "repeat:iteration"),
                     estimate = found[, 1], std_error = found[, 2]), "choice_mlogit.csv", row.names = FALSE, quote = FALSE)
