# R's HiddenMarkov package as a target:
#   hmmadapters fuzz --task viterbi -- Rscript examples/fuzz_targets/hiddenmarkov.R
library(HiddenMarkov)

dsymbol <- function(x, emit, log = FALSE) {
  chances <- emissions[cbind(emit, x)]
  if (log) log(chances) else chances
}

answer <- function(p) {
  emissions <<- p$emissions
  model <- dthmm(p$observations + 1, p$transitions, p$start, "symbol", list(emit = seq_along(p$start)), discrete = TRUE)
  switch(p$task,
    viterbi = list(path = I(Viterbi(model) - 1)),
    log_likelihood = list(log_likelihood = logLik(model)),
    posteriors = list(posteriors = with(model, Estep(x, Pi, delta, distn, pm))$u)
  )
}

input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  reply <- tryCatch(answer(jsonlite::fromJSON(line)), error = function(e) list(error = conditionMessage(e)))
  cat(jsonlite::toJSON(reply, auto_unbox = TRUE, digits = I(17)), "\n")
  flush(stdout())
}
