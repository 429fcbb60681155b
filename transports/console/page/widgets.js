// The pieces that views are made of.

import { h } from "./dom.js";

const UNITS = Object.entries({ day: 86400, hour: 3600, minute: 60 });
const EFFECT_TONES = { speak: "info", write: "warn", destructive: "bad" };
const OUTCOME_TONES = { ok: "good", running: "info", approval_required: "warn", result_unknown: "warn", unconfirmed: "warn" };

export const badge = (text, tone) => h("span.badge", { class: tone }, text);
export const effectBadge = (effect) => badge(effect, EFFECT_TONES[effect]);
export const outcomeTone = (outcome) => OUTCOME_TONES[outcome] ?? "bad";
export const outcomeBadge = (outcome) => badge(spaced(outcome), outcomeTone(outcome));
export const empty = (title, ...hint) => h("div.empty", h("strong", title), h("p", hint));
export const notice = (tone, ...text) => h("p.notice", { class: tone }, text);
export const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
export const trouble = (found) => found && notice("bad", h("b", found[0]), " ", withCode(found[1] ?? ""));
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const spaced = (name) => name.replaceAll("_", " ");
export const plainId = (id) => spaced(String(id).replace("minecraft:", ""));
export const who = (name) => h("b.who", { title: name }, name);

/** Of an edit or a zone. */
export function place({ box: [x1, y1, z1, x2, y2, z2], dimension }) {
  const isAllHeights = y1 <= -2032 && y2 >= 2031;
  const corners = isAllHeights ? `${x1} ${z1} to ${x2} ${z2}, all heights,` : `${x1} ${y1} ${z1} to ${x2} ${y2} ${z2}`;
  return `${corners} in ${plainId(dimension)}`;
}

export const card = (title, tools, ...body) =>
  h("section.card", { key: title }, h("header", h("h2", title), h("div.row", tools)), body);

/**
 * The last good value stays on show while the daemon is away.
 * @param {import("./feeds.js").Feed} feed
 */
export function loaded(feed, show) {
  if (feed.error && feed.error.code !== "unreachable") return empty("Not available", feed.error.message);
  if (feed.value !== undefined) return show(feed.value);
  return feed.error ? empty("Not known", feed.error.message) : h("div.empty", "Loading…");
}

/** @typedef {Partial<Record<"off" | "class" | "key" | "title" | "aria-label" | "aria-pressed", unknown>>} Options */

/**
 * It is never `disabled`, which would drop the focus. A double click counts once, since the first click may
 * have brought another button under the pointer.
 * @type {(label: unknown, action: () => unknown, options?: Options) => object}
 */
export function button(label, action, { off = false, ...props } = {}) {
  const onclick = (event) => void (off || event.detail > 1 || action());
  return h("button", { type: "button", onclick, "aria-disabled": off || null, ...props }, label);
}

export const toggle = (label, on, turn, props) =>
  h(
    "button.switch",
    { role: "switch", "aria-checked": on, onclick: (event) => void (event.detail > 1 || turn(!on)), ...props },
    h("i"),
    label,
  );

export const segments = (label, options, chosen, choose) =>
  h(
    "div.segments",
    { role: "group", "aria-label": label },
    options.map((option) =>
      button(option, () => choose(option), { "aria-pressed": option === chosen }),
    ),
  );

export const select = (label, options, chosen, choose) =>
  h(
    "select",
    { "aria-label": label, onchange: (event) => choose(event.target.value) },
    options.map(([value, text]) =>
      h("option", { key: value, value, selected: value === chosen ? "" : null }, text),
    ),
  );

/** `rows` are `[key, ...cells]`. On a narrow screen each row becomes a block, its cells labelled. */
export const table = (columns, rows) =>
  h(
    "table",
    h(
      "thead",
      h(
        "tr",
        columns.map((column) => h(column ? "th" : "td", column)),
      ),
    ),
    h(
      "tbody",
      rows.map(([key, ...cells]) =>
        h(
          "tr",
          { key },
          cells.map((cell, index) => h("td", { "data-label": columns[index] }, h("div", cell))),
        ),
      ),
    ),
  );

export function when(millis) {
  const date = new Date(millis);
  /** @type {Intl.DateTimeFormatOptions} */
  const format = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
  if (date.toDateString() !== new Date().toDateString()) [format.month, format.day] = ["short", "numeric"];
  return h("time", { title: date.toLocaleString() }, date.toLocaleString([], format));
}

export function duration(seconds) {
  const [unit, size] = UNITS.find(([, length]) => seconds >= 2 * length) ?? ["second", 1];
  return count(Math.max(0, Math.round(seconds / size)), unit);
}
