// Asks. A card never moves or leaves while it is on show: new ones join at the end, and answered ones stay.

import { attemptOn, dialog, isOver } from "./actions.js";
import { shownServer } from "./api.js";
import { showInAudit } from "./audit.js";
import { argumentRows, json, pictures, summary } from "./call.js";
import { h } from "./dom.js";
import { Feed, change } from "./feeds.js";
import { asksEverywhere, fleet, servers } from "./fleet.js";
import { badge, button, card, duration, effectBadge, empty, loaded, notice, outcomeBadge, outcomeTone, spaced, when } from "./widgets.js";

const ARMING = 600; // a click that comes this soon after a card appeared was meant for something else
const MAX_SHOWN = 4000;
const OUTCOMES = {
  allowed: ["Allowed", ""],
  approved: ["Not used yet", "info"],
  used: ["Used", ""],
  denied: ["Denied", "bad"],
  dismissed: ["Dismissed", ""],
  expired: ["Expired", ""],
};

export const approvals = new Feed((read) => read("approvals"));
export const waitingAsks = () => asksEverywhere() ?? approvals.value?.asks.length;

/**
 * @typedef {{ ask: any, choices?: any, result?: unknown, error?: import("./api.js").Failure | null, arming?: number } & Flags} Entry
 * @typedef {{ isArmed?: boolean, isBusy?: boolean, isWhole?: boolean }} Flags
 */

/** @type {Map<string, Entry>} by id, in order of arrival */
const seen = new Map();
let lastAnswers;

// The asks that this tab has had run, until it has shown how that went. They outlive a reload.
const RUNS = "toolkit.own-runs.v1";
const ownRuns = new Map(JSON.parse(sessionStorage.getItem(RUNS) ?? "[]"));
const keepRuns = () => sessionStorage.setItem(RUNS, JSON.stringify([...ownRuns]));

function remember(ask) {
  const entry = seen.get(ask.id) ?? { ask };
  seen.set(ask.id, entry);
  if (entry.ask.state !== ask.state && !entry.isBusy) entry.error = null; // it was about what is now over
  return Object.assign(entry, { ask });
}

/** The asks of every server. `via` is the server to call about one. */
const board = new Feed(async (read) => {
  const everywhere = await servers();
  const lists = everywhere.length ? everywhere : [{ server: shownServer, approvals: await read("approvals") }];
  const reached = lists.filter((each) => each.approvals);
  const asks = reached.flatMap((each) => each.approvals.asks.map((ask) => ({ ...ask, via: each.server })));
  const waiting = new Set(asks.map((ask) => ask.id));
  const again = async (ask) => {
    if (reached.every(({ server }) => server !== ask.via)) return { ...ask, blocked: `${ask.server} does not answer.` };
    return { via: ask.via, ...(await read("ask", { id: ask.id }, ask.via).catch((error) => lost(ask, error))) };
  };
  // A closed card says what still stands, so it is read again whenever any answer changes.
  const answers = JSON.stringify(reached.map((each) => ({ ...each.approvals, asks: null })));
  const isOpen = ({ state, ran }) => state === "pending" || state === "approved" || ran?.outcome === "running";
  const left = [...seen.values()].filter(({ ask }) => (answers !== lastAnswers || isOpen(ask)) && !waiting.has(ask.id));
  for (const { ask } of left) asks.push(await again(ask));
  lastAnswers = answers;
  for (const [id, via] of ownRuns) {
    if (!seen.has(id) && !waiting.has(id) && reached.some(({ server }) => server === via))
      await read("ask", { id }, via).then((ask) => asks.push({ via, ...ask }), () => null);
    if (!asks.some((ask) => ask.id === id && isOpen(ask)) && ownRuns.delete(id)) keepRuns();
  }
  // Only `ask` has the pictures. They are fetched before the card appears, since they make it grow.
  const whole = (ask) => (seen.has(ask.id) ? { pictures: seen.get(ask.id)?.ask.pictures, ...ask } : again(ask));
  return Promise.all(asks.map(whole));
});

function lost(ask, error) {
  if (error.code !== "bad_request") throw error;
  return { ...ask, state: "expired" };
}

const isElsewhere = ({ via = shownServer }) => via !== shownServer;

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

/** @param {Entry} entry */
function askCard(entry, feed) {
  const { ask } = entry;
  entry.arming ??= setTimeout(() => change(entry, { isArmed: true }), ARMING);
  const { rows, isCut } = argumentRows(ask.params, entry.isWhole ? Infinity : MAX_SHOWN);
  const off = ask.state !== "pending" || !entry.isArmed || entry.isBusy;
  const answer = (method, params) => async () => {
    change(entry, { isBusy: true, error: null });
    if (params?.run && feed === board && ownRuns.set(ask.id, ask.via)) keepRuns();
    const { result, error } = await attemptOn(ask.via, method, { id: ask.id, ...params }, feed, approvals, fleet);
    change(entry, { isBusy: false, result: result?.result, error });
  };
  const deny = (yeses, params) => async () => {
    const ended = `That ends your yes to ${yeses?.join(", ")}. Dismiss closes this ask alone.`;
    if (!yeses?.length || (await dialog("Replace a yes with a no?", ended, "Deny"))) await answer("deny", params)();
  };
  const speakersYeses = ask.denyEnds?.filter((yes) => yes.endsWith(` for ${ask.speaker?.name}`));
  const cannotRun = off || isCut || Boolean(ask.blocked);
  const canClose = (ask.state === "pending" || isUnused(ask)) && entry.isArmed && !entry.isBusy;
  if (ask.state === "pending") entry.choices = ask;
  const narrowly = entry.choices ?? {};
  const forSpeaker = { players: [ask.speaker?.uuid] };
  const names = buttonNames(narrowly);
  const worst = ask.needs.some((need) => need.effect === "destructive") ? "destructive" : "write";
  return h(
    "article.card.ask",
    { key: ask.id, class: ask.state === "pending" ? worst : "closed", "aria-label": `Ask ${ask.id}` },
    h("h2", h("b", ask.agent), " asks to run ", h("code", ask.operation), fleet.value?.length > 1 && [" on ", h("bdi", ask.server)]),
    h("p.muted.small", "Ask ", h("code", ask.id), " on ", h("bdi", ask.server), " at ", when(ask.at)),
    ask.speaker && speech(ask.speaker),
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
    coverage(entry),
    h(
      "footer",
      narrowly.ifAllowedForSpeaker &&
        button(`Allow for ${ask.speaker.name}`, answer("approve", forSpeaker), { class: "primary", off: cannotRun }),
      button(names.allow, answer("approve"), { class: !narrowly.ifAllowedForSpeaker && "primary", off: cannotRun }),
      narrowly.ifAllowedAnything && button("Allow anything", answer("approve", { anything: true }), { off: cannotRun }),
      button("Run once", answer("approve", { run: true }), { off: cannotRun }),
      narrowly.ifDeniedForSpeaker &&
        button(`Deny for ${ask.speaker.name}`, deny(speakersYeses, forSpeaker), { class: "danger", off }),
      button(names.deny, deny(ask.denyEnds), { class: "danger", off }),
      button(isUnused(ask) ? "Withdraw" : "Dismiss", answer("dismiss"), { off: !canClose }),
      h("span.outcome", progress(entry)),
    ),
    entry.error && !isOver(entry.error) && !hasRun(ask) && notice("bad", entry.error.message),
  );
}

// No player's name has a space, so "for all players" cannot be taken for one.
const buttonNames = ({ ifAllowedForSpeaker, ifDeniedForSpeaker }) => ({
  allow: ifAllowedForSpeaker ? "Allow for all players" : "Allow",
  deny: ifDeniedForSpeaker ? "Deny for all players" : "Deny",
});

const speech = ({ name, words, doubt, private: isPrivate }) =>
  h(
    "figure.words",
    h("figcaption", h("b", h("bdi", name)), isPrivate ? " asked in private " : " said ", doubt && badge("Not sure", "warn")),
    h("p", h("bdi", words)),
    doubt && h("p.muted.small", `This may not be that player: ${doubt}. No yes for a player covers it.`),
  );

/**
 * What each button does, or once it is answered what still stands. Both take the same room, so that news
 * moves no button.
 * @param {Entry} entry
 */
function coverage(entry) {
  const { state, speaker, denyEnds, blocked, standing, expiresAt } = entry.ask;
  const names = buttonNames(entry.choices ?? {});
  const meanings = entry.choices && {
    [`Allow for ${speaker?.name}`]: entry.choices.ifAllowedForSpeaker,
    [names.allow]: entry.choices.ifAllowed,
    "Allow anything": entry.choices.ifAllowedAnything,
    "Run once": "Runs this call now, and leaves no standing yes.",
    [`Deny for ${speaker?.name}`]: entry.choices.ifDeniedForSpeaker,
    [names.deny]: entry.choices.ifDenied,
    Dismiss: "Closes this ask, and leaves no standing no.",
  };
  const expiry = isUnused(entry.ask) && `That yes expires in ${duration((expiresAt - Date.now()) / 1000)}.`;
  const stands = [blocked ?? standing, expiry].filter(Boolean).join(" ");
  const canAllow = state === "pending" && !blocked;
  const news = hasRun(entry.ask)
    ? aftermath(entry)
    : !canAllow && stands && h("p.notice", { class: blocked ? "bad" : "info", role: "status" }, stands);
  const hint =
    canAllow && (standing || denyEnds)
      ? h("b.since", standing && "You have since allowed this. ", denyEnds && "Deny would end a yes.")
      : isElsewhere(entry.ask)
        ? `To withdraw an answer, switch to ${entry.ask.server} and open Agents.`
        : ["You can withdraw an answer under ", h("a", { href: "/#/agents" }, "Agents"), "."];
  const rows = Object.entries(meanings ?? {}).map(([name, meaning]) => meaning && [h("dt", name), h("dd", meaning)]);
  return h("div.covers", h("dl", { class: news && "covered" }, rows), news, h("p.hint", hint));
}

// An ask is also "approved" while the owner's run of it waits for the game.
const isUnused = ({ state, runAt }) => state === "approved" && !runAt;
const hasRun = ({ state, ran }) => state === "used" && Boolean(ran);

/** @param {Entry} entry */
function progress({ ask, isBusy }) {
  if (ask.state === "pending" && !isBusy)
    return `Expires in ${duration((ask.expiresAt - Date.now()) / 1000)}`;
  if (isBusy || (ask.state === "approved" && ask.runAt)) return badge("Working…");
  const { outcome } = (ask.state === "used" && ask.ran) || {};
  const shown = !outcome ? badge(...OUTCOMES[ask.state]) : outcome === "ok" ? badge("Ran once", "good") : outcomeBadge(outcome);
  return h("span", { role: "status" }, shown);
}

/** @param {Entry} entry What came of its call stays for as long as the card. */
function aftermath({ ask, result }) {
  const { ran, standing } = ask;
  const showResult = () => dialog("What the call returned", h("div.words", { tabindex: 0, autofocus: "" }, json(result)));
  return h(
    "div.notice.row",
    { class: outcomeTone(ran.outcome), role: "status" },
    h("p", ran.message ?? { ok: "It ran.", running: "It is running." }[ran.outcome] ?? spaced(ran.outcome), " ", standing),
    result !== undefined && button("See the result", showResult),
    ran.entry && !isElsewhere(ask) && h("a", { href: "/#/audit", onclick: () => showInAudit(ran.entry) }, "Open in Audit"),
  );
}
