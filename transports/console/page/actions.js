// Changes that the owner makes, and how they hear of the outcome.

import { call } from "./api.js";
import { h, patch } from "./dom.js";
import { refresh } from "./feeds.js";

/** Call an operation, then refresh the feeds that it changes. Gives its result, or undefined if it failed. */
export async function act(method, params, ...feeds) {
  try {
    return await call(method, params);
  } catch (error) {
    const isUnknown = error.code === "unreachable";
    toast(
      isUnknown ? `${error.message} Once it is back, look before you repeat that.` : error.message,
      "bad",
    );
  } finally {
    await refresh(...feeds);
  }
}

export function toast(text, tone = "good") {
  const note = document.createElement("p");
  note.className = `toast ${tone}`;
  patch(note, text);
  document.getElementById("toasts").replaceChildren(note);
  setTimeout(() => note.remove(), tone === "bad" ? 12_000 : 5000);
}

export function confirmed(title, text, verb) {
  const dialog = document.getElementById("confirm");
  const choice = (selector, label, value) => h(selector, { onclick: () => dialog.close(value) }, label);
  patch(dialog, [
    h("h2", { id: "confirm-title" }, title),
    h("p.muted", text),
    h("div.row.end", choice("button", "Cancel", "no"), choice("button.danger", verb, "yes")),
  ]);
  dialog.returnValue = "no";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
