# Prints the seconds that bnlearn's likelihood weighting takes for one event, then for all nodes.
# Arguments: FILE SAMPLES TARGET STATE [NODE STATE]...
library(bnlearn)
words <- commandArgs(trailingOnly = TRUE)
network <- read.bif(words[1])
samples <- as.integer(words[2])
pairs <- matrix(words[-(1:4)], nrow = 2)
evidence <- setNames(as.list(pairs[2, ]), pairs[1, ])
event <- call("==", as.name(words[3]), words[4])
seconds <- function(work) system.time(work)[["elapsed"]]
cat(
  seconds(eval(bquote(cpquery(network, .(event), evidence, method = "lw", n = samples)))),
  seconds(cpdist(network, nodes = nodes(network), evidence, method = "lw", n = samples))
)
