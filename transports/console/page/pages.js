// A long list, newest first: its filter, which outlives a reload, its pages, and the entries that are open.

import { h } from "./dom.js";
import { Feed, redraw, refresh } from "./feeds.js";
import { button, select, spaced } from "./widgets.js";

export class Pages {
  open = new Set();
  #resets = 0;
  #starts = []; // where each older page starts
  #newest = 0; // while an entry is open, newer ones wait above this, so that it keeps its place

  /** `load(read, params)` gives entries that have an `id`, oldest first. `filter` has "" for each choice. */
  constructor(name, size, filter, load) {
    this.size = size;
    this.kept = `toolkit.${name}.v1`;
    this.unfiltered = filter;
    const stored = JSON.parse(sessionStorage.getItem(this.kept) ?? "{}");
    this.filter = Object.fromEntries(Object.keys(filter).map((key) => [key, stored[key] ?? ""]));
    this.feed = new Feed(async (read) => {
      const before = this.#starts.at(-1) ?? (this.open.size ? this.#newest + 1 : null);
      const chosen = Object.entries(this.filter).filter(([, value]) => value);
      const all = await load(read, { limit: size, before, ...Object.fromEntries(chosen) });
      for (const id of this.open) if (!all.some((entry) => entry.id === id)) this.open.delete(id);
      return all;
    });
  }

  get isNarrowed() {
    return this.#starts.length > 0 || Object.values(this.filter).some(Boolean);
  }

  /** A filter that the owner did not type, so its fields are made anew. */
  reset(choice = {}) {
    this.#resets++;
    this.choose({ ...this.unfiltered, ...choice });
  }

  choose(choice, starts = []) {
    sessionStorage.setItem(this.kept, JSON.stringify(Object.assign(this.filter, choice)));
    this.#starts = starts;
    this.open.clear();
    this.feed.forget(); // or the old rows would stand under the new filter
    refresh(this.feed);
  }

  /** Properties for an entry's `details`. */
  entry(id) {
    const ontoggle = ({ target }) => {
      if (!this.open.size) this.#newest = this.feed.value?.at(-1)?.id ?? 0;
      if (target.open) this.open.add(id);
      else this.open.delete(id);
      redraw();
    };
    return { key: id, ontoggle };
  }

  search(placeholder) {
    const onchange = ({ target }) => this.choose({ contains: target.value.trim() });
    const value = this.filter.contains;
    const key = this.#resets;
    return h("input", { key, type: "search", "aria-label": "Search", placeholder, maxlength: 256, value, onchange });
  }

  select(label, name, any, options) {
    const chosen = this.filter[name];
    const all = [...new Set([...options, chosen])].filter(Boolean);
    const named = all.map((option) => [option, name === "outcome" ? spaced(option) : option]);
    const field = select(label, [["", any], ...named], chosen, (value) => this.choose({ [name]: value }));
    return { ...field, key: `${name} ${this.#resets}` };
  }

  buttons() {
    const shown = this.feed.value ?? [];
    return [
      button("Newer", () => this.choose({}, this.#starts.slice(0, -1)), { off: !this.#starts.length }),
      button("Older", () => this.choose({}, [...this.#starts, shown[0].id]), { off: shown.length < this.size }),
    ];
  }
}
