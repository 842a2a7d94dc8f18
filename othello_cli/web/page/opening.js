import { byId, element } from "./dom.js";
import { find, indexed } from "./finding.js";
import { readLink } from "./link.js";
import { ask, latestOnly, setup } from "./server.js";
import { gameTitle } from "./wording.js";

const PAGE_LENGTH = 200;
const NAMES_FILE = /\.(jou|trn)(\.gz)?$/i;
const LINK = /^\s*https?:\/\/[^#\s]*(#[^\n]*?)\s*$/;
const MAX_LINK_BYTES = 2 ** 16;

// Tell how a dialog's work goes, in the dialog.
export function tell(dialog, what) {
  if (what.name === "AbortError") return;
  const outcome = dialog.querySelector(".outcome");
  outcome.textContent = what.message ?? what;
  outcome.classList.toggle("failed", what instanceof Error);
}

// The Open dialog. Files may also be dropped on the page, and text pasted into it.
export function setUpOpening(table, explorer) {
  const dialog = byId("open-dialog");
  const renew = latestOnly();
  const onWait = (text) => tell(dialog, text);
  let [games, matching] = [[], []];
  let lastFiles = null; // those last chosen since the dialog opened

  function show() {
    if (dialog.open) return;
    lastFiles = null;
    byId("read-size").value = byId("size").value;
    byId("encoding").value = "";
    dialog.showModal();
  }

  // An opened game is paused, so that no agent plays on in it unasked.
  function begin(state) {
    dialog.close();
    table.begin({ ...state, isPaused: true });
  }

  async function choose({ size, start, transcript, tags }) {
    const game = await table.fetch({ size, start, transcript, tags }, { signal: renew(), onWait });
    begin({ game, mode: transcript ? "review" : "analyse", ply: transcript ? Infinity : 0 });
  }

  function listMore() {
    const listed = byId("games").children.length;
    byId("games").append(...matching.slice(listed, listed + PAGE_LENGTH).map((game) => element(
      "button",
      { onclick: () => choose(game).catch(onWait) },
      element("span", { class: "note" }, game.number),
      element("span", {}, gameTitle(game) || game.transcript || game.start || "The start"),
      element("span", { class: "note" }, game.ending),
    )));
    const [shown, found, all] = [byId("games").children, matching, games].map(({ length }) => length.toLocaleString("en"));
    byId("more").hidden = shown === found;
    byId("games-count").textContent = `${found} of ${all}.${shown === found ? "" : ` The first ${shown} are listed.`}`;
    return byId("games").children[listed];
  }

  function list() {
    matching = find(games, byId("filter").value);
    byId("games").replaceChildren();
    listMore();
  }

  // List the games of a file, or open its only one unless `isListOnly`.
  async function read(files, isListOnly = false) {
    const signal = renew();
    const { megabytes } = dialog.dataset;
    byId("found").hidden = true;
    const [file, ...others] = files.length > 1 ? files.filter(({ name }) => !NAMES_FILE.test(name)) : files;
    if (!file || others.length) throw new Error("Choose one file of games.");
    if (files.reduce((sum, { size }) => sum + size, 0) > megabytes * 2 ** 20) {
      throw new Error(`${file.name} is over the limit of ${megabytes} MB.`);
    }
    const doing = `Reading ${file.name}…`;
    tell(dialog, doing);
    // Pasted text is Unicode already.
    const encoding = (lastFiles && byId("encoding").value.trim()) || null;
    const question = { name: file.name, data: await base64(file), size: Number(byId("read-size").value), encoding, beside: {} };
    const link = file.size <= MAX_LINK_BYTES && (await file.text()).match(LINK);
    if (link) return begin(await readLink(link[1], setup, (key) => table.fetch(key, { signal, onWait })));
    for (const names of files.filter((each) => each !== file)) {
      question.beside[names.name.match(NAMES_FILE)[1].toLowerCase()] = await base64(names);
    }
    const found = await ask("open", question, { signal, doing, onWait });
    // A single game that is pasted is one to look up in the open file, and does not replace it.
    if (lastFiles || found.games.length > 1) explorer.count(question, found);
    if (found.games.length === 1 && !found.notes.length && !isListOnly) return choose(found.games[0]);
    games = found.games.map(indexed);
    tell(dialog, "");
    byId("notes").replaceChildren(...found.notes.map((note) => element("li", {}, note)));
    byId("filter").value = "";
    byId("found").hidden = false;
    list();
    if (!isListOnly) byId("filter").focus();
  }

  function openFiles(files) {
    show();
    lastFiles = [...files];
    read(lastFiles).catch(onWait);
  }

  function openText() {
    show();
    lastFiles = null;
    read([new File([byId("pasted").value], "the text")]).catch(onWait);
  }

  byId("open").onclick = show;
  byId("read").onclick = openText;
  byId("pasted").onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) openText();
  };
  byId("browse").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    if (target.files.length) openFiles(target.files);
    target.value = "";
  };
  byId("read-size").onchange = byId("encoding").onchange = () => lastFiles && read(lastFiles, true).catch(onWait);
  byId("filter").oninput = list;
  byId("more").onclick = () => listMore().focus();
  dialog.onclose = () => {
    if (dialog.open) return; // it has been opened again already
    renew();
    tell(dialog, "");
  };
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    openFiles(event.dataTransfer.files);
  });
  document.addEventListener("paste", (event) => {
    const text = event.clipboardData.getData("text");
    if (!text || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    byId("pasted").value = text;
    openText();
  });
}

const base64 = (file) => new Promise((resolve, reject) => {
  const reader = new FileReader();
  reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
  reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
  reader.readAsDataURL(file.slice());
});
