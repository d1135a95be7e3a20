# The peers' side of classics.py: Rscript classics.R MODEL TABLE REPEATS.
# Prints the least CPU time and the log-likelihood; then, after several repeats, estimates with standard errors.
arguments <- commandArgs(TRUE)
name <- arguments[1]
table <- read.csv(arguments[2])
repeats <- as.integer(arguments[3])
# msm is fastest unscaled, but its manual advises a scale for large tables, on which it otherwise overflows.
control <- list(fnscale = length(unique(table$copy)), maxit = 1000)

by_depmix <- function(formula, family, response, by = table$copy, transition = ~1) {
  suppressMessages(library(depmixS4))
  k <- if (name == "earthquakes_3") 3 else 2
  stay <- as.vector(diag(k) * (1 - 0.1 * k) + 0.1)
  if (name == "speed_pay_off") stay <- c(0.9, 0.1, 0, 0, 0.1, 0.9, 0, 0)
  fit_once <- function(errors) {
    model <- depmix(formula, table, k, transition, family = family, respstart = response, trstart = stay,
                    instart = rep(1 / k, k), ntimes = rle(by)$lengths)
    invisible(capture.output(model <- fit(model, verbose = FALSE, emcontrol = em.control(random.start = FALSE))))
    if (!errors) return(logLik(model))
    found <- na.omit(standardError(model)[c("par", "se")])
    if (family$family == "poisson") {  # whose means are logs
      means <- nrow(found) - seq_len(k) + 1
      found[means, ] <- exp(found$par[means]) * cbind(1, found$se[means])
    }
    found
  }
}

by_msm <- function(..., natural = function(model) exp(model$opt$par), is_log = TRUE) {
  suppressMessages(library(msm))
  call <- match.call(expand.dots = TRUE)
  call[[1]] <- quote(msm)
  call <- call[!names(call) %in% c("natural", "is_log")]
  function(errors) {
    call$control <- control
    call$center <- !errors  # which it fits best with, but which changes what an intercept means
    call$hessian <- errors
    model <- suppressWarnings(eval(call))
    if (!errors) return(logLik(model))
    estimates <- natural(model)
    cbind(estimates, sqrt(diag(solve(model$opt$hessian / 2))) * ifelse(rep_len(is_log, length(estimates)), estimates, 1))
  }
}

# The errors of the probabilities of misclassification come from msm's covariances, by the delta method.
misclassified <- function(errors) {
  suppressMessages(library(msm))
  model <- msm(state ~ years, PTNUM, table, deathexact = 4, obstrue = firstobs, hessian = errors,
               qmatrix = rbind(c(0, 0.148, 0, 0.0171), c(0, 0, 0.202, 0.081), c(0, 0, 0, 0.126), 0),
               ematrix = rbind(c(0, 0.1, 0, 0), c(0.1, 0, 0.1, 0), c(0, 0.1, 0, 0), 0),
               control = control)
  if (!errors) return(logLik(model))
  x <- model$opt$par
  forms <- list(~exp(x1), ~exp(x2), ~exp(x3), ~exp(x4), ~exp(x5), ~exp(x6) / (1 + exp(x6)),
                ~exp(x7) / (1 + exp(x7) + exp(x8)), ~exp(x8) / (1 + exp(x7) + exp(x8)), ~exp(x9) / (1 + exp(x9)))
  values <- sapply(forms, function(form) eval(form[[2]], setNames(as.list(x), paste0("x", 1:9))))
  cbind(values, deltamethod(forms, x, solve(model$opt$hessian / 2)))
}

if (name == "speed_pay_off") table$z <- as.vector(scale(table$Pacc))
fev_logs <- c(TRUE, TRUE, TRUE, FALSE, TRUE, FALSE, TRUE, FALSE)
fit_once <- switch(name,
  earthquakes_2 = by_depmix(count ~ 1, poisson(), log(c(15, 25))),
  earthquakes_3 = by_depmix(count ~ 1, poisson(), log(c(12, 20, 30))),
  speed = by_depmix(rt ~ 1, gaussian(), c(6.3, 0.3, 5.6, 0.3)),
  speed_series = by_depmix(rt ~ 1, gaussian(), c(6.3, 0.3, 5.6, 0.3), table$series),
  speed_pay_off = by_depmix(rt ~ 1, gaussian(), c(6.3, 0.3, 5.6, 0.3), transition = ~z),
  cav = by_msm(state ~ years, subject = PTNUM, data = table, deathexact = 4,
               qmatrix = rbind(c(0, 0.25, 0, 0.25), c(0.166, 0, 0.166, 0.166), c(0, 0.25, 0, 0.25), 0)),
  cav_misclassified = misclassified,
  fev = by_msm(fev ~ days, subject = ptnum, data = table, deathexact = 3,
               qmatrix = rbind(c(0, exp(-6), exp(-9)), c(0, 0, exp(-6)), 0),
               hmodel = list(hmmNorm(100, 16), hmmNorm(54, 18), hmmIdent(999)), hcovariates = list(~acute, ~acute, NULL),
               hcovinits = list(-8, -8, NULL), hconstraint = list(acute = c(1, 1)),
               natural = function(model) ifelse(fev_logs, exp(model$opt$par), model$opt$par), is_log = fev_logs)
)

seconds <- sapply(seq_len(repeats), function(each) sum(system.time(log_likelihood <<- fit_once(FALSE))[1:2]))
cat(min(seconds), format(as.numeric(log_likelihood), digits = 12), "\n")
if (repeats > 1) write.table(fit_once(TRUE), row.names = FALSE, col.names = FALSE)
