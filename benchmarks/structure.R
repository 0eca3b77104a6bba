# Prints the seconds that a bnlearn search takes, the BIC of its graph, and the ends of its arcs.
# Arguments: hc|tabu FILE
library(bnlearn)
words <- commandArgs(trailingOnly = TRUE)
cases <- read.csv(words[2], colClasses = "factor", check.names = FALSE, na.strings = "")
cases <- cases[sapply(cases, nlevels) > 1]  # It refuses a constant column, which scores 0 anyway.
seconds <- system.time(graph <- get(words[1])(cases, score = "bic"))[["elapsed"]]
cat(seconds, format(score(graph, cases, type = "bic"), digits = 12), t(arcs(graph)))
