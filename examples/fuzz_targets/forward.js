// The forward algorithm as a fuzz target:  hmmadapters fuzz --task log_likelihood -- node forward.js
const readline = require("node:readline");

function logSum(terms) {
  const peak = Math.max(...terms);
  if (peak === -Infinity) return peak;
  return peak + Math.log(terms.reduce((sum, term) => sum + Math.exp(term - peak), 0));
}

function logLikelihood({ start, transitions, emissions, observations }) {
  let alpha = start.map(Math.log);
  observations.forEach((symbol, t) => {
    const arriving = (j) => (t ? logSum(alpha.map((a, i) => a + Math.log(transitions[i][j]))) : alpha[j]);
    alpha = alpha.map((_, j) => arriving(j) + Math.log(emissions[j][symbol]));
  });
  return logSum(alpha);
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const value = logLikelihood(JSON.parse(line));
  console.log(JSON.stringify({ log_likelihood: value === -Infinity ? "-inf" : value }));
});
