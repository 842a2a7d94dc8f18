// `+4` for an exact score and `~+3.7` for an estimate, as in the terminal.
export function scoreText(score, exact, digits = 1) {
  const size = Math.abs(score).toFixed(exact ? 0 : digits);
  return `${exact ? "" : "~"}${score < 0 && Number(size) ? "-" : "+"}${size}`;
}

export const lossText = (loss, exact) => scoreText(loss, exact).replace("+", "");

// A score as it is written on a square, where there is room for four characters.
export const scoreMark = (score, exact, best) => ({
  text: scoreText(score, exact, Math.abs(score) < 9.95 ? 1 : 0),
  kind: exact ? "exact" : "estimated",
  best,
  spoken: `${exact ? "exactly" : "about"} ${scoreText(score, exact).replace("~", "")}${best ? ", best" : ""}`,
});

export function gameTitle({ tags }) {
  const players = tags.Black || tags.White ? `${tags.Black ?? "?"} against ${tags.White ?? "?"}` : "";
  return [players, tags.Name, tags.Event, tags.Date].filter(Boolean).join(", ");
}
