# Writes r-cox.json: coxph on the rows of cox-rows.csv, which have ties, late entry, strata, weights and clusters.
library(survival)
rows <- read.csv("cox-rows.csv")
numbers <- function(x) paste0("[", paste(sprintf("%.12g", x), collapse = ", "), "]")
entries <- sapply(c("efron", "breslow"), function(ties) {
  fit <- coxph(Surv(start, stop, event) ~ a + b + strata(stratum), rows, weights = weight, cluster = id, ties = ties)
  base <- survfit(fit, newdata = data.frame(a = 0, b = 0))
  sprintf('"%s": {"beta": %s, "model": %s, "robust": %s, "loglik": %.12g, "baseline": %s}', ties, numbers(coef(fit)),
          numbers(fit$naive.var), numbers(fit$var), fit$loglik[2], numbers(base$cumhaz[base$n.event > 0]))
})
writeLines(paste0("{\n", paste(entries, collapse = ",\n"), "\n}"), "r-cox.json")
