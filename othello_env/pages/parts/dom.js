export const byId = (id) => document.getElementById(id);

// Every element is made here. A child that is a string becomes text, so a name is never markup.
export function element(tag, attributes = {}, ...children) {
  const made = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made[name] = value;
    else made.setAttribute(name, value);
  }
  made.append(...children);
  return made;
}

// Unlike `disabled`, this does not throw a keyboard's focus off the button.
export const enable = (id, enabled) => byId(id).setAttribute("aria-disabled", !enabled);

// Whether a key is free to be a shortcut: not typed into a field, a dialog or the browser.
export function isShortcut(event) {
  const modified = event.altKey || event.ctrlKey || event.metaKey;
  const taken = event.target.closest("textarea, select, dialog");
  return !modified && !taken && !event.defaultPrevented;
}
