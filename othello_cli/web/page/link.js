// The page's address holds all of its state, so that a reload or a link restores it.

const TAG = "tag.";
const NUMBERS = ["size", "ply", "from"];
const CHOICES = { mode: ["play", "analyse", "book", "network", "review"], paused: ["0", "1"] };
const FIELDS = ["moves", "start", "variation", "black", "white", "network", ...NUMBERS, ...Object.keys(CHOICES)];
// Browsers ignore or refuse an address that changes many times a second.
const PACE_MS = 400;
const REPLY_MS = 100;
let [writtenAt, timer] = [-Infinity, null];
// Whether the current entry of the browser's history is that of the game on the board. Any other
// entry is never overwritten: it holds an earlier game, or a link with a slip to correct.
let ownsEntry = false;

// What the server takes for a game, up to `ply`.
export const keyOf = ({ size, start, tags, moves }, ply = moves.length) => ({
  size,
  start,
  tags,
  transcript: moves.slice(0, ply).filter((move) => move !== "pass").join(""),
});

export function linkTo(table, isPaused = table.isPaused) {
  const { game, variation, leftAt, line, ply, mode, black, white, network } = table;
  const fields = {
    size: game.size,
    ...(game.start && { start: game.start }),
    ...(game.transcript && { moves: game.transcript }),
    ...(variation && { variation: variation.transcript, from: leftAt }),
    ...(ply < line.moves.length && { ply }),
    mode,
    black,
    white,
    ...(isPaused && { paused: 1 }),
    ...(network && { network }),
    ...Object.fromEntries(Object.entries(game.tags).map(([name, value]) => [TAG + name, value])),
  };
  return new URL(`/#${new URLSearchParams(fields)}`, location.href).href;
}

// The state that the part of a link after `#` holds, for `Table.restore`. `fetchGame` checks a game.
export async function readLink(hash, defaults, fetchGame) {
  const fields = new URLSearchParams(hash.slice(1));
  for (const [name, value] of fields) checkField(name, value);
  const number = (name) => (fields.has(name) ? Number(fields.get(name)) : null);
  const tags = [...fields].filter(([name]) => name.startsWith(TAG)).map(([name, value]) => [name.slice(TAG.length), value]);
  const [start, transcript] = [fields.get("start") ?? "", fields.get("moves") ?? ""];
  // Moves with no size are those of 8x8, whichever board this server begins with.
  const key = { size: number("size") ?? (transcript ? 8 : defaults.size), start, transcript, tags: Object.fromEntries(tags) };
  const usualMode = transcript || start || fields.has("variation") ? "analyse" : "play";
  const mode = fields.get("mode") ?? usualMode;
  const hasPlayers = fields.has("black") || fields.has("white");
  return {
    game: await fetchGame(key),
    variation: fields.has("variation") ? await fetchGame({ ...key, transcript: fields.get("variation"), tags: {} }) : null,
    leftAt: number("from") ?? 0,
    ply: number("ply") ?? Infinity,
    mode,
    black: fields.get("black") ?? "",
    white: fields.get("white") ?? (fields.get("black") ? "" : defaults.opponent),
    network: fields.get("network") ?? "",
    // A game that is linked to be looked at is not played on unasked.
    isPaused: fields.get("paused") === "1" || (mode !== "play" && !hasPlayers && Boolean(transcript || start)),
  };
}

// A slip that was passed over would be erased when the address is next written.
function checkField(name, value) {
  if (name.startsWith(TAG)) return;
  if (!FIELDS.includes(name)) throw new Error(`${name} is not a field; the fields are ${FIELDS.join(", ")} and ${TAG}NAME`);
  if (NUMBERS.includes(name) && !/^\d+$/.test(value)) throw new Error(`${name} must be a number, not '${value}'`);
  if (name in CHOICES && !CHOICES[name].includes(value)) throw new Error(`${name} must be one of ${CHOICES[name].join(", ")}, not '${value}'`);
}

// A change is written at once. A step may wait, and so may a move, to go with a quick agent's
// reply: each write holds up a frame.
export function writeLink(table, { isStep, isReplyDue }) {
  clearTimeout(timer);
  const write = () => {
    writtenAt = performance.now();
    history[ownsEntry ? "replaceState" : "pushState"](null, "", linkTo(table));
    ownsEntry = true;
  };
  let wait = isReplyDue ? REPLY_MS : 0;
  if (isStep) wait = writtenAt + PACE_MS - performance.now();
  if (ownsEntry && wait > 0) timer = setTimeout(write, wait);
  else write();
}

// Leave this game in the browser's history, so that Back returns to it.
export function leaveLink(table, isPaused = table.isPaused) {
  if (ownsEntry) history.replaceState(null, "", linkTo(table, isPaused));
  setOwnsEntry(false);
}

export function setOwnsEntry(owns) {
  clearTimeout(timer);
  ownsEntry = owns;
}
