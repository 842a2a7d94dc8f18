import { byId } from "./dom.js";

const RETRY_MS = 1500;
const COMPILING = "Compiling. This takes a minute or so, and only on the first run…";
const LOST = "The server does not answer. The game is safe in this page's address, and goes on when “othello serve” is running again.";

export class LostServer extends Error {}

// What the server offers: {agents, opponent, size}.
export const setup = {};

// The token is kept in localStorage, since a cookie would go to every port of this machine.
let token = new URLSearchParams(location.search).get("token");

// Sign in, and take the token out of the address, which the user may well pass on.
export async function connect(question = {}, options = {}) {
  const { token: lasting, ...offered } = await ask("connect", question, options);
  Object.assign(setup, offered);
  localStorage.setItem("token", lasting);
  token = null;
  if (location.search) history.replaceState(null, "", `/${location.hash}`);
}

// Ask a question, and resolve to its last result. `onResult` gets the results as they come, and
// `onWait` what to say of a wait: `doing`, unless the server is compiling. `signal` stops the work.
export async function ask(name, question, { signal, doing = "Waiting for the server…", onResult, onWait } = {}) {
  const orLost = (promise) => promise.catch(() => {
    signal?.throwIfAborted();
    throw new LostServer(LOST);
  });
  const response = await orLost(fetch(`/api/${name}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${encodeURIComponent(token ?? localStorage.getItem("token"))}` },
    body: JSON.stringify(question),
    signal,
  }));
  if (!response.ok) throw new Error(await orLost(response.text()));
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let [rest, last] = ["", null];
  for (let chunk; !(chunk = await orLost(reader.read())).done; ) {
    signal?.throwIfAborted();
    const texts = (rest + chunk.value).split("\n");
    rest = texts.pop();
    // Of lines that came together, only the newest is worth drawing.
    const lines = texts.map((text) => JSON.parse(text));
    const [newest, found] = [lines.at(-1) ?? {}, lines.findLast((line) => "result" in line)];
    if (found) onResult?.(found.result);
    if ("compiling" in newest) onWait?.(newest.compiling ? COMPILING : doing);
    else if (newest.done || "error" in newest) last = newest;
  }
  signal?.throwIfAborted();
  if (!last) throw new LostServer(LOST);
  if ("error" in last) throw new Error(last.error);
  return last.result;
}

export function setStatus(text, isBusy = false) {
  // A screen reader would read the same words again.
  if (byId("status").textContent !== text) byId("status").textContent = text;
  byId("status").classList.toggle("busy", isBusy);
}

export const showWait = (text) => setStatus(text, true);

let watch;

// Show what went wrong. `retry` is offered, and is tried unasked once a lost server is back,
// even if the message has been dismissed or covered by another.
export function showProblem(error, retry = null) {
  if (error.name === "AbortError") return;
  if (byId("status").classList.contains("busy")) setStatus("");
  byId("problem").hidden = false;
  byId("problem").firstChild.textContent = error.message;
  byId("retry").hidden = !retry;
  const again = () => {
    clearProblem();
    // A server that was restarted may offer other agents.
    connect().then(() => retry?.(), (failure) => showProblem(failure, retry));
  };
  byId("retry").onclick = again;
  if (error instanceof LostServer) {
    clearInterval(watch);
    const mine = setInterval(async () => {
      const answer = await fetch("/", { method: "HEAD", signal: AbortSignal.timeout(RETRY_MS) }).catch(() => null);
      if (answer?.ok && watch === mine) again();
    }, RETRY_MS);
    watch = mine;
  }
}

export function clearProblem() {
  clearInterval(watch);
  watch = null;
  byId("problem").hidden = true;
}

byId("dismiss").onclick = () => (byId("problem").hidden = true);

// Gives a new signal at each call, and aborts the one before.
export function latestOnly() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
