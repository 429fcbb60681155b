// Changes that the owner makes, and how they hear of the outcome.

import { call } from "./api.js";
import { find, h, patch } from "./dom.js";
import { refresh, status } from "./feeds.js";

/** Call an operation, then refresh the feeds that it changes. */
export const attempt = (method, params, ...feeds) => attemptOn(undefined, method, params, ...feeds);

/** @returns {Promise<{ result?: any, error?: import("./api.js").Failure }>} */
export async function attemptOn(server, method, params, ...feeds) {
  endToast();
  try {
    return { result: await call(method, params, undefined, server) };
  } catch (error) {
    if (error.code === "unreachable") error.message += " Once it is back, look before you repeat that.";
    if (["unreachable", "not_connected"].includes(error.code)) {
      await refresh(status);
      error.awaitsLink = isDown();
    }
    return { error };
  } finally {
    await refresh(...feeds);
  }
}

const isDown = () => Boolean(status.error) || !status.value?.connected;

/** Whether it says that the game or the daemon is away, and that has come back since. */
export function isOver(error) {
  if (error?.awaitsLink && !isDown()) error.isOver = true;
  return error?.isOver;
}

/** The same, with a toast if it fails. Gives its result, or else undefined. */
export async function act(method, params, ...feeds) {
  const { result, error } = await attempt(method, params, ...feeds);
  if (error) toast(error.message, "bad");
  return result;
}

export const endToast = () => find("#toasts").replaceChildren();

export function toast(text, tone = "good") {
  const note = document.createElement("p");
  note.className = `toast ${tone}`;
  patch(note, text);
  find("#toasts").replaceChildren(note);
  setTimeout(() => note.remove(), tone === "bad" ? 12_000 : 5000);
}

/** Gives whether the owner pressed the button named `verb`. With no verb it only informs. */
export function dialog(title, content, verb) {
  const element = /** @type {HTMLDialogElement} */ (find("dialog"));
  const choice = (selector, label, value) => h(selector, { onclick: () => element.close(value) }, label);
  patch(element, [
    h("h2", { id: "dialog-title" }, title),
    h("div.content", content),
    h(
      "div.row.end",
      choice("button", verb ? "Cancel" : "Close", "no"),
      verb && choice("button.danger", verb, "yes"),
    ),
  ]);
  element.returnValue = "no";
  element.showModal();
  return new Promise((resolve) => (element.onclose = () => resolve(element.returnValue === "yes")));
}
