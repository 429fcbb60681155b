// A feed keeps one piece of the daemon's state fresh while a view shows it, through a restart too.

import { call } from "./api.js";

const DEADLINE = 30_000;
const RETRY = 1500;

let following = { feeds: [], stop: new AbortController() };

/** Ask for a new frame. One that the owner did not cause may be held back; see main.js. */
function redraw(byOwner = true) {
  dispatchEvent(new CustomEvent("redraw", { detail: { byOwner } }));
}

/** Change a view's own state, and show it. */
export function change(state, fields) {
  Object.assign(state, fields);
  redraw();
}

export class Feed {
  value;
  error;
  #turn = 0;

  /** `load(read, previous)` gives the next value. `read` is `call`, with a deadline. */
  constructor(load, every = 2000) {
    Object.assign(this, { load, every });
  }

  async refresh(signal) {
    const turn = ++this.#turn;
    const read = (method, params) =>
      call(method, params, AbortSignal.any([signal, AbortSignal.timeout(DEADLINE)]));
    const outcome = await this.load(read, this.value).then(
      (value) => ({ value, error: undefined }),
      (error) => ({ error }),
    );
    if (turn === this.#turn && !signal.aborted) Object.assign(this, outcome);
  }
}

export const status = new Feed((read) => read("status"));

/** Keep these fresh, and no others. */
export function follow(feeds) {
  following.stop.abort();
  following = { feeds, stop: new AbortController() };
  const { signal } = following.stop;
  feeds.forEach(async (feed) => {
    while (!signal.aborted) {
      await feed.refresh(signal);
      redraw(false);
      await new Promise((resolve) => setTimeout(resolve, feed.error ? RETRY : feed.every));
    }
  });
}

/** Show at once what the owner has just changed. */
export async function refresh(...feeds) {
  await Promise.all(feeds.map((feed) => feed.refresh(following.stop.signal)));
  redraw();
}

export const isUnreachable = () => following.feeds[0]?.error?.code === "unreachable";
