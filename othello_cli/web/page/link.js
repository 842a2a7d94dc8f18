// The page's address holds all of its state, so that a reload or a link restores it.

const TAG = "tag.";
// Browsers ignore or refuse an address that changes many times a second.
const PACE_MS = 400;
const REPLY_MS = 100;
let [written, timer] = [-Infinity, null];

// What the server takes for a game, up to `ply`.
export const keyOf = ({ size, start, tags, moves }, ply = moves.length) => ({
  size,
  start,
  tags,
  transcript: moves.slice(0, ply).filter((move) => move !== "pass").join(""),
});

export function linkTo(state, mode = state.mode) {
  const { game, ply, kept, black, white, network } = state;
  const { size, start, transcript, tags } = kept?.game ?? game;
  const fields = {
    size,
    ...(start && { start }),
    ...(transcript && { moves: transcript }),
    ...(kept && { variation: game.transcript, from: kept.ply }),
    ...(ply < game.moves.length && { ply }),
    mode,
    black,
    white,
    ...(mode === "network" && { network }),
    ...Object.fromEntries(Object.entries(tags).map(([name, value]) => [TAG + name, value])),
  };
  return new URL(`#${new URLSearchParams(fields)}`, location.href).href;
}

export function readLink() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const tags = [...fields].filter(([name]) => name.startsWith(TAG)).map(([name, value]) => [name.slice(TAG.length), value]);
  const number = (name) => (/^\d+$/.test(fields.get(name)) ? Number(fields.get(name)) : null);
  return {
    ...Object.fromEntries(["mode", "black", "white", "network", "variation"].map((name) => [name, fields.get(name)])),
    ply: number("ply") ?? Infinity,
    from: number("from") ?? 0,
    size: number("size"),
    key: { start: fields.get("start") ?? "", transcript: fields.get("moves") ?? "", tags: Object.fromEntries(tags) },
  };
}

// A move is written at once, or with a quick agent's reply: each write holds up a frame.
export function writeLink(state, { isStep, isReplyDue }) {
  const write = () => {
    written = performance.now();
    history.replaceState(null, "", linkTo(state));
  };
  clearTimeout(timer);
  const wait = isReplyDue ? REPLY_MS : isStep ? written + PACE_MS - performance.now() : 0;
  if (wait > 0) timer = setTimeout(write, wait);
  else write();
}

// Leave this game in the browser's history, so that Back returns to it.
export function leaveLink(state, mode = state.mode) {
  clearTimeout(timer);
  history.replaceState(null, "", linkTo(state, mode));
  history.pushState(null, "");
}

addEventListener("popstate", () => clearTimeout(timer));
