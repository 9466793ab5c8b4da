# The paper's subgroup and sensitivity models, built from the raw file with none of LongSurv's rows.
# Run as: Rscript paper.R pbcseq.csv. It prints each model's name, the log ratio per SD, and its standard error.
library(survival)
raw <- read.csv(commandArgs(TRUE)[1])
raw <- raw[raw$day <= raw$futime, ]

design <- function(visits = 3, lag = 0) {
  do.call(rbind, lapply(split(raw, raw$id), function(own) {
    if (nrow(own) < visits) return(NULL)
    window <- own[order(own$day), ][1:visits, ]
    start <- window$day[visits] / 365.25 + lag
    person <- data.frame(
      sd = sd(log(window$bili)), mean = mean(log(window$bili)), age = own$age[1], sex = own$sex[1],
      albumin = window$albumin[visits], start = start, time = own$futime[1] / 365.25 - start,
      dead = own$status[1] == 2
    )
    person[person$time > 0, ]
  }))
}

main <- design()
unit <- sd(main$sd)
show <- function(name, formula, people, term = "I(sd/unit)") {
  fit <- coxph(formula, people)
  cat(name, sprintf("%.8f", c(coef(fit)[term], sqrt(vcov(fit)[term, term]))), sep = "\t")
  cat("\n")
}
full <- Surv(time, dead) ~ I(sd / unit) + mean + age + sex + albumin
show("model 3 per SD", full, main)

for (level in c("f", "m")) show(paste("subgroup sex:", level), update(full, ~ . - sex), main[main$sex == level, ])
show("interaction sex", update(full, ~ . + I(sd / unit * (sex == "m"))), main, 'I(sd/unit * (sex == "m"))')
main$older <- main$age > median(main$age)
show("subgroup age: younger", full, main[!main$older, ])
show("subgroup age: older", full, main[main$older, ])
show("interaction age", update(full, ~ . + older + I(sd / unit * older)), main, "I(sd/unit * older)")

show("sensitivity: A lag of 2 years", full, design(lag = 2))
show("sensitivity: At least 4 visits", full, design(visits = 4))
show("sensitivity: Without outliers", full, main[main$sd <= quantile(main$sd, 0.75) + 3 * IQR(main$sd), ])
show("sensitivity: Age as the time scale", update(full, Surv(age + start, age + start + time, dead) ~ . - age), main)
