import { byId, element, enable } from "./dom.js";
import { keyOf, linkTo } from "./link.js";
import { tell } from "./opening.js";
import { review } from "./reviewing.js";
import { ask, latestOnly } from "./server.js";

const EXTENSIONS = { transcript: "txt", link: "txt" };

// The Save dialog.
export function setUpSaving(table) {
  const dialog = byId("save-dialog");
  const renew = latestOnly();
  const onWait = (text) => tell(dialog, text);
  let text = "";

  function offer(ready) {
    byId("saved").value = text = ready;
    for (const id of ["download", "copy"]) enable(id, Boolean(text));
  }

  async function prepare() {
    const [format, signal, game] = [byId("format").value, renew(), keyOf(table.game)];
    offer("");
    if (format === "link") offer(linkTo(table));
    else if (format === "obf") offer(`${table.position};\n`);
    else if (format === "html") offer(await review({ game, deep: byId("deep").checked, page: true }, signal, onWait));
    else offer(await ask("save", { game, format }, { signal, onWait }));
    tell(dialog, "");
  }

  byId("format").onchange = () => prepare().catch(onWait);
  byId("save").onclick = () => {
    dialog.showModal();
    prepare().catch(onWait);
  };
  dialog.onclose = renew;
  byId("copy").onclick = () => text && navigator.clipboard.writeText(text).then(() => "Copied.").catch((error) => error).then(onWait);
  byId("download").onclick = () => {
    if (!text) return;
    const format = byId("format").value;
    const href = URL.createObjectURL(new Blob([text]));
    element("a", { href, download: `othello.${EXTENSIONS[format] ?? format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
}
