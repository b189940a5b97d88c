# Simulates three small studies and freezes what coin and stats make of them.
# Run from the project's root: Rscript tests/reference/rank_tests.R
suppressMessages(library(coin))
set.seed(1)

between <- data.frame(user = 1:24, group = rep(c("a", "b", "c"), c(7, 8, 9)))
between$y <- round(rnorm(24) + (between$group == "c"), 1)
within <- expand.grid(user = 1:12, group = c("a", "b", "c", "d"))
within$y <- round(rnorm(12)[within$user] + rnorm(48) + 0.8 * (within$group == "d"), 1)
single <- data.frame(user = 1:15, group = "a", y = round(rnorm(15, 0.6), 4))
studies <- rbind(cbind(study = "between", between), cbind(study = "within", within), cbind(study = "single", single))
write.csv(studies, "tests/reference/rank_tests_studies.csv", row.names = FALSE, quote = FALSE)

many <- approximate(nresample = 200000)
kruskal <- kruskal_test(y ~ factor(group), between, distribution = many)
friedman <- friedman_test(y ~ group | factor(user), within, distribution = many)
untied <- wilcox.test(single$y, mu = 0.1, conf.int = TRUE)
differences <- round(10 * between$y) - 2
tied <- wilcoxsign_test(differences ~ rep(0, 24), distribution = "exact", zero.method = "Wilcoxon")
values <- c(
  kruskal_h = statistic(kruskal), kruskal_p = pvalue(kruskal)[1],
  friedman_h = statistic(friedman), friedman_p = pvalue(friedman)[1],
  untied_v = unname(untied$statistic), untied_p = untied$p.value, untied_estimate = unname(untied$estimate),
  untied_low = untied$conf.int[1], untied_high = untied$conf.int[2], tied_p = pvalue(tied)[1]
)
write.csv(data.frame(name = names(values), value = values), "tests/reference/rank_tests_values.csv", row.names = FALSE, quote = FALSE)
