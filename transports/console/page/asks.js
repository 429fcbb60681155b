// Asks. A card never moves or leaves while it is on show: new ones join at the end, and answered ones stay.

import { attempt, dialog } from "./actions.js";
import { showInAudit } from "./audit.js";
import { h } from "./dom.js";
import { Feed, change } from "./feeds.js";
import { badge, button, card, count, duration, effectBadge, empty, loaded, notice, outcomeBadge, outcomeTone, spaced, when } from "./widgets.js";

const ARMING = 600; // a click that comes this soon after a card appeared was meant for something else
const MAX_SHOWN = 4000;
const OUTCOMES = {
  allowed: ["Allowed from now on", "good"],
  approved: ["Allowed for one call", "good"],
  used: ["Used", ""],
  denied: ["Denied", "bad"],
  expired: ["Expired", ""],
};

export const approvals = new Feed((read) => read("approvals"));

const seen = new Map(); // by id, in order of arrival: { ask, isArmed, isBusy, isWhole, result }

function remember(ask) {
  if (!seen.has(ask.id)) seen.set(ask.id, {});
  return Object.assign(seen.get(ask.id), { ask });
}

const board = new Feed(async (read) => {
  const { asks } = await read("approvals");
  const waiting = new Set(asks.map((ask) => ask.id));
  const left = [...seen.values()].filter(
    ({ ask }) => (["pending", "approved"].includes(ask.state) || ask.ran?.outcome === "running") && !waiting.has(ask.id),
  );
  for (const { ask } of left) asks.push(await read("ask", { id: ask.id }).catch((error) => lost(ask, error)));
  // Only `ask` has the pictures. They are fetched before the card appears, since they make it grow.
  const whole = async (ask) =>
    seen.has(ask.id) ? { pictures: seen.get(ask.id).ask.pictures, ...ask } : read("ask", { id: ask.id });
  return Promise.all(asks.map(whole));
});

function lost(ask, error) {
  if (error.code !== "bad_request") throw error;
  return { ...ask, state: "expired" };
}

export const askList = {
  feeds: [board],
  enter() {
    seen.clear();
    board.value = undefined;
  },
  render: () =>
    loaded(board, (asks) => {
      asks.forEach(remember);
      if (seen.size) return [...seen.values()].map((entry) => askCard(entry, board));
      const hint = "When an assistant wants to change the game, its request waits here for your answer.";
      return card("Asks", null, empty("Nothing waits for you", hint));
    }),
};

export function askPage(id) {
  const feed = new Feed((read) => read("ask", { id }));
  return {
    title: "An agent asks",
    feeds: [feed],
    render: () => loaded(feed, (ask) => askCard(remember(ask), feed)),
  };
}

function askCard(entry, feed) {
  const { ask } = entry;
  entry.arming ??= setTimeout(() => change(entry, { isArmed: true }), ARMING);
  const { rows, isCut } = argumentRows(ask.params, entry.isWhole ? Infinity : MAX_SHOWN);
  const off = ask.state !== "pending" || !entry.isArmed || entry.isBusy;
  const answer = (method, params) => async () => {
    change(entry, { isBusy: true, error: null });
    const { result, error } = await attempt(method, { id: ask.id, ...params }, feed, approvals);
    change(entry, { isBusy: false, result: result?.result, error });
  };
  const worst = ask.needs.some((need) => need.effect === "destructive") ? "destructive" : "write";
  return h(
    "article.card.ask",
    { key: ask.id, class: ask.state === "pending" ? worst : "closed", "aria-label": `Ask ${ask.id}` },
    h("h2", h("b", ask.agent), " asks to run ", h("code", ask.operation)),
    h("p.muted.small", "Ask ", h("code", ask.id), " on ", h("bdi", ask.server), " at ", when(ask.at)),
    ask.summary && summary(ask.summary),
    ask.pictures && pictures(ask.pictures),
    h(
      "ul.row",
      ask.needs.map((need) => h("li.need", h("code", need.key), effectBadge(need.effect))),
    ),
    h(
      "figure.words",
      h("figcaption", "Exact arguments, in the agent's own words"),
      rows.length ? h("dl", rows) : h("p.muted", "No arguments."),
      isCut && button("Show the rest, to answer yes", () => change(entry, { isWhole: true })),
    ),
    coverage(ask),
    h(
      "footer",
      button("Allow", answer("approve"), { class: "primary", off: off || isCut }),
      button("Run once", answer("approve", { run: true }), { off: off || isCut }),
      button("Deny", answer("deny"), { class: "danger", off }),
      h("span.outcome", outcome(entry)),
    ),
    aftermath(entry),
  );
}

const summary = (text) =>
  h(
    "div.summary",
    text
      .split(/(?<=\.) (?=It )/)
      .map((sentence) => h("p", { class: /^It (DESTROYS|plants)/.test(sentence) && "notice bad" }, sentence)),
  );

function pictures(all) {
  const names = new Set(["before", "after"].filter((name) => name in all).concat(Object.keys(all)));
  const picture = (name) => {
    const src = `data:${all[name].mediaType};base64,${all[name].data}`;
    const enlarge = () => dialog(`The site, ${name}`, h("img.large", { src, alt: name }));
    return h("figure", button(h("img", { src, alt: name }), enlarge, { title: "Enlarge" }), h("figcaption", name));
  };
  return h("div.pictures", [...names].map(picture));
}

/** What each button does. */
function coverage({ agent, needs }) {
  const keys = (once) =>
    needs
      .filter((need) => need.once === once)
      .map(({ key }) => key)
      .join(", ");
  const [standing, once] = [keys(false), keys(true)];
  const meanings = {
    Allow: [
      standing && `Lets ${agent} use ${standing} from now on, with any arguments. `,
      once && `Covers ${once} with these exact arguments, once.`,
    ],
    "Run once": "Runs this call now, and leaves no standing yes.",
    Deny: `Refuses ${needs.length > 1 ? "all of these" : needs[0].key} from now on.`,
  };
  return h(
    "div.covers",
    h(
      "dl",
      Object.entries(meanings).map(([name, meaning]) => [h("dt", name), h("dd", meaning)]),
    ),
    h("p", "You can withdraw a standing answer under ", h("a", { href: "/#/agents" }, "Agents"), "."),
  );
}

function outcome({ ask, isBusy }) {
  if (ask.state === "pending" && !isBusy)
    return `Expires in ${duration((ask.expiresAt - Date.now()) / 1000)}`;
  if (isBusy) return badge("Working…");
  const { outcome } = (ask.state === "used" && ask.ran) || {};
  const shown = !outcome ? badge(...OUTCOMES[ask.state]) : outcome === "ok" ? badge("Ran once", "good") : outcomeBadge(outcome);
  return h("span", { role: "status" }, shown);
}

/** What came of the call, or of the owner's answer. It stays for as long as the card. */
function aftermath({ ask: { ran, state }, isBusy, result, error }) {
  if (isBusy) return null;
  if (!ran || state !== "used") return error && notice("bad", error.message);
  const showResult = () => dialog("What the call returned", h("div.words", { tabindex: 0, autofocus: "" }, json(result)));
  return h(
    "div.notice.row",
    { class: outcomeTone(ran.outcome), role: "status" },
    h("p", ran.message ?? (ran.outcome === "ok" ? "It ran." : spaced(ran.outcome))),
    result !== undefined && button("See the result", showResult),
    h("a", { href: "/#/audit", onclick: () => showInAudit(ran.entry) }, "Open in Audit"),
  );
}

const json = (value) =>
  h(
    "pre",
    JSON.stringify(value, null, 2)
      .split("\n")
      .map((line) => h("div", line)),
  );

function argumentRows(params, room) {
  const lines = (value) => (Array.isArray(value) && value.length ? value : [value]);
  const rows = Object.entries(params).map(([name, value]) => {
    const shown = [];
    for (const line of lines(value)) {
      const text = typeof line === "string" && line ? line : JSON.stringify(line);
      if (room > 0) shown.push(h("div", text.slice(0, room)));
      room -= text.length;
    }
    const size = Array.isArray(value) && ` (${count(value.length, "item")})`;
    return h("div", h("dt", name, size), h("dd", shown));
  });
  return { rows, isCut: room < 0 };
}
