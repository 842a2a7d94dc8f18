import { byId, element } from "./dom.js";
import { ask, latestOnly } from "./server.js";
import { gameTitle } from "./wording.js";

const LISTED = 200;
const NAMES_FILE = /\.(jou|trn)(\.gz)?$/i;

// Tell how a dialog's work goes, in the dialog.
export function tell(dialog, what) {
  if (what.name === "AbortError") return;
  const outcome = dialog.querySelector(".outcome");
  outcome.textContent = what.message ?? what;
  outcome.classList.toggle("failed", what instanceof Error);
}

// The Open dialog. Files may also be dropped on the page, and text pasted into it.
export function setUpOpening(table, { megabytes }) {
  const dialog = byId("open-dialog");
  const renew = latestOnly();
  const onWait = (text) => tell(dialog, text);
  let games = [];
  let source = null;

  async function choose({ size, start, transcript, tags }) {
    const game = await table.fetch({ size, start, transcript, tags }, { signal: renew(), onWait });
    tell(dialog, "");
    dialog.close();
    table.mode = transcript ? "review" : "analyse";
    table.begin(game, transcript ? Infinity : 0);
  }

  function list() {
    const words = byId("filter").value.toLowerCase().split(/\s+/);
    const matching = games.filter(({ text }) => words.every((word) => text.includes(word)));
    byId("games").replaceChildren(...matching.slice(0, LISTED).map((game) => element(
      "button",
      { onclick: () => choose(game).catch(onWait) },
      element("span", { class: "note" }, game.number),
      element("span", {}, gameTitle(game) || game.transcript || game.start || "The start"),
      element("span", { class: "note" }, game.ending),
    )));
    const count = `${matching.length.toLocaleString("en")} of ${games.length.toLocaleString("en")}`;
    byId("games-count").textContent = matching.length > LISTED ? `${count}. The first ${LISTED} are listed; type to find others.` : count;
  }

  async function read(files) {
    const signal = renew();
    source = files;
    byId("found").hidden = true;
    const [file, ...others] = files.length > 1 ? files.filter(({ name }) => !NAMES_FILE.test(name)) : files;
    if (!file || others.length) throw new Error("Choose one file of games.");
    if (files.reduce((sum, { size }) => sum + size, 0) > megabytes * 2 ** 20) {
      throw new Error(`${file.name} is over the limit of ${megabytes} MB.`);
    }
    const doing = `Reading ${file.name}…`;
    tell(dialog, doing);
    const question = { name: file.name, data: await base64(file), size: Number(byId("read-size").value) || null, beside: {} };
    for (const names of files.filter((each) => each !== file)) {
      question.beside[names.name.match(NAMES_FILE)[1].toLowerCase()] = await base64(names);
    }
    const found = await ask("open", question, { signal, doing, onWait });
    if (found.games.length === 1 && !found.notes.length) return choose(found.games[0]);
    games = found.games.map((game, index) => {
      const text = [index + 1, ...Object.values(game.tags), game.transcript, game.ending].join(" ").toLowerCase();
      return { ...game, number: index + 1, text };
    });
    tell(dialog, "");
    byId("notes").replaceChildren(...found.notes.map((note) => element("li", {}, note)));
    byId("filter").value = "";
    byId("found").hidden = false;
    list();
    byId("filter").focus();
  }

  function open(files) {
    if (!dialog.open) dialog.showModal();
    read([...files]).catch(onWait);
  }

  const openText = () => open([new File([byId("pasted").value], "the text")]);
  byId("read").onclick = openText;
  byId("pasted").onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) openText();
  };
  byId("browse").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    if (target.files.length) open(target.files);
    target.value = "";
  };
  byId("read-size").onchange = () => source && open(source);
  byId("filter").oninput = list;
  dialog.onclose = () => {
    renew();
    tell(dialog, "");
  };
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    open(event.dataTransfer.files);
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
