// A feed keeps one piece of the daemon's state fresh while a view shows it, through a restart too.

import { call } from "./api.js";

const DEADLINE = 30_000;
const RETRY = 1500;

// Each refusal is audited, so an operation that is switched off is not tried again until the owner moves on.
const refusals = new Map();

/** @type {{ feeds: Feed[], stop: AbortController }} */
let following = { feeds: [], stop: new AbortController() };

/** Ask for a new frame. One that the owner did not cause may be held back; see main.js. */
export function redraw(byOwner = true) {
  dispatchEvent(new CustomEvent("redraw", { detail: { byOwner } }));
}

/**
 * Change a view's own state, and show it.
 * @type {<State extends object>(state: State, fields: Partial<NoInfer<State>>) => void}
 */
export function change(state, fields) {
  Object.assign(state, fields);
  redraw();
}

async function readOnce(method, params, signal, server) {
  if (refusals.has(method)) throw refusals.get(method);
  return call(method, params, AbortSignal.any([signal, AbortSignal.timeout(DEADLINE)]), server).catch((error) => {
    if (error.code === "forbidden") refusals.set(method, error);
    throw error;
  });
}

export class Feed {
  value;
  /** @type {import("./api.js").Failure | undefined} */
  error;
  #asked = 0;
  #answered = 0;

  /** `load(read, previous)` gives the next value. `read` is `call`, with a deadline. */
  constructor(load, every = 2000) {
    this.load = load;
    this.every = every;
  }

  /** What it holds, and what is on its way, no longer answers the question. */
  forget() {
    this.#answered = ++this.#asked;
    this.value = undefined;
    redraw();
  }

  async refresh(signal) {
    const turn = ++this.#asked;
    const outcome = await this.load((method, params, server) => readOnce(method, params, signal, server), this.value).then(
      (value) => ({ value, error: undefined }),
      (error) => (error.code === "unreachable" ? { error } : { error, value: undefined }),
    );
    if (turn < this.#answered || signal.aborted) return; // overtaken, or no longer wanted
    this.#answered = turn;
    Object.assign(this, outcome);
  }
}

export const status = new Feed((read) => read("status"));

/** @param {Feed[]} feeds to keep fresh, and no others. */
export function follow(feeds) {
  refusals.clear();
  following.stop.abort();
  following = { feeds, stop: new AbortController() };
  const { signal } = following.stop;
  feeds.forEach(async (feed) => {
    for (let isFirst = true; !signal.aborted; isFirst = false) {
      await feed.refresh(signal);
      redraw(isFirst);
      await new Promise((resolve) => setTimeout(resolve, feed.error ? RETRY : feed.every));
    }
  });
}

/** @param {Feed[]} feeds that the owner has just changed, to show that at once. */
export async function refresh(...feeds) {
  refusals.clear();
  await Promise.all(feeds.map((feed) => feed.refresh(following.stop.signal)));
  redraw();
}

export const isUnreachable = () => following.feeds[0]?.error?.code === "unreachable";
