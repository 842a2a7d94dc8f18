export function signed(number, digits) {
  const size = Math.abs(number).toFixed(digits);
  return `${number < 0 && Number(size) ? "−" : "+"}${size}`;
}

// `+4` for an exact score and `≈ +3.7` for an estimate. No line breaks at these spaces.
export const scoreText = (score, exact) => (exact ? signed(score, 0) : `≈\u202f${signed(score, 1)}`);
export const lossText = (loss, exact) => (exact ? loss.toFixed(0) : `≈\u202f${loss.toFixed(1)}`);

// A score as it is written on a square, whose style shows an estimate.
export function scoreMark(score, exact, best) {
  const text = signed(score, exact ? 0 : 1);
  const spoken = `${exact ? "exactly" : "about"} ${text}${best ? ", best" : ""}`;
  return { text, kind: exact ? "exact" : "estimated", best, spoken };
}

export function gameTitle({ tags }) {
  const players = tags.Black || tags.White ? `${tags.Black ?? "?"} against ${tags.White ?? "?"}` : "";
  const date = tags.Event?.includes(tags.Date) ? "" : tags.Date;
  return [players, tags.Name, tags.Event, date].filter(Boolean).join(", ");
}

// As PGN writes a date.
export function today() {
  const now = new Date();
  return [now.getFullYear(), now.getMonth() + 1, now.getDate()].map((part) => String(part).padStart(2, "0")).join(".");
}
