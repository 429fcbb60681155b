// Chat and other events, as they happen.

import { h } from "./dom.js";
import { Feed, change, isUnreachable, status } from "./feeds.js";
import { chatTrouble } from "./health.js";
import { badge, card, empty, loaded, segments, select, trouble, when } from "./widgets.js";

const KEPT = 300;
const OTHERS = "hello,mark,error,approval,plugin,schedule,other"; // samples would drown the rest
const TONES = { error: "bad", approval: "warn", hello: "good", plugin: "info" };
const LABELS = { hello: "link", approval: "ask" };

const chosen = { filter: "All", player: "", words: "" };

function feedOf(category) {
  const feed = new Feed(async (read, before) => {
    const place = before && { since: before.next, stream_id: before.streamId, wait: feed.error ? 0 : 20 };
    let page = await read("events", { category, limit: KEPT, ...place });
    const isFarBehind = before && (page.dropped || page.events.length === KEPT);
    if (isFarBehind) page = await read("events", { category, limit: KEPT });
    const earlier = before && !isFarBehind ? before.events : [];
    return { ...page, events: [...earlier, ...page.events].slice(-KEPT) };
  }, 150);
  return feed;
}

/** Each filter has its own newest events, so that no flood of one kind hides another. */
export const EVENTS = {
  All: feedOf(`chat,game,${OTHERS}`),
  Chat: feedOf("chat"),
  Game: feedOf("game"),
  Other: feedOf(OTHERS),
};

/** What agents have told players, in the form of events. */
export const replies = new Feed(async (read) =>
  (await read("replies", { limit: KEPT })).map(({ at, agent, to, text }, index, all) => {
    const turn = index - all.findIndex((each) => each.at === at); // several may share a millisecond
    return { category: "reply", eventId: `${at} ${turn}`, receivedAt: at, agent, player: to, text };
  }),
);

function withReplies(filter, events) {
  const since = events.length < KEPT ? 0 : events[0].receivedAt;
  const told = ["All", "Chat"].includes(filter) ? (replies.value ?? []) : [];
  const all = [...events, ...told.filter(({ receivedAt }) => receivedAt >= since)];
  return all.sort((one, other) => one.receivedAt - other.receivedAt);
}

const playerOf = ({ sender, player }) => sender ?? (typeof player === "string" ? player : null);

function isChosen(event) {
  const isForAll = event.category === "reply" && !event.player;
  const text = [playerOf(event), event.displayName, event.agent, event.text ?? event.message ?? event.type].join(" ");
  const hasWords = text.toLowerCase().includes(chosen.words.trim().toLowerCase());
  return hasWords && (!chosen.player || isForAll || playerOf(event) === chosen.player);
}

export const happened = (event) => when(event.happenedAt ?? event.receivedAt);

/** A name in quotes is only what the chat showed, and may be anyone's. */
function speaker({ sender, displayName }) {
  if (sender) return h("b.sender", { title: displayName }, h("bdi", sender));
  const title = "No account is known for this name";
  return h("b.sender.unsure", { title }, displayName ? ["“", h("bdi", displayName), "”"] : "(unknown)");
}

export function summary(event) {
  if (event.category === "chat") return [speaker(event), h("bdi", event.text)];
  if (event.category === "reply")
    return [h("b.sender.agent", event.agent, " to ", h("bdi", event.player ?? "everyone")), h("bdi", event.text)];
  if (event.category === "hello") return `Connected to ${event.simulator ? "the simulator" : "the game"}`;
  if (event.category === "approval") return String(event.text).split(". See ")[0];
  const { seq, streamId, eventId, category, receivedAt, happenedAt, type, ...rest } = event;
  return h("bdi", event.text ?? event.message ?? `${type} ${JSON.stringify(rest).slice(0, 300)}`);
}

const isSpoken = ({ category }) => category === "chat" || category === "reply";
const label = ({ type, category }) => (type === "tool_proposed" ? "proposal" : (LABELS[category] ?? category));

const line = (event) =>
  h(
    "li",
    { key: event.eventId, class: isSpoken(event) && event.category },
    happened(event),
    h(
      "p",
      !isSpoken(event) && badge(label(event), TONES[event.category]),
      summary(event),
      event.replay && h("span.echo", { title: "It happened while the Toolkit was away" }, "caught up"),
      event.echo && h("span.echo", { title: "Caused by one of the Toolkit's own calls" }, "echo"),
    ),
  );

export function eventLog(filter, isWanted = (_event) => true) {
  const found = status.value && !isUnreachable() && chatTrouble(status.value);
  const none = !found && !isUnreachable() && empty("All quiet", "Events appear here as they happen.");
  function lines({ events }) {
    const all = withReplies(filter, events);
    if (all.some(isWanted)) return h("ol", all.filter(isWanted).map(line));
    return all.length ? empty("Nothing matches", `Only the newest ${KEPT} events are looked at.`) : none;
  }
  return h(
    "div.log",
    { role: "log", tabindex: 0, "aria-label": "Chat and events" },
    trouble(found),
    loaded(EVENTS[filter], lines),
  );
}

function choose(filter) {
  change(chosen, { filter });
  dispatchEvent(new Event("feedschange"));
}

function controls() {
  const listed = withReplies(chosen.filter, EVENTS[chosen.filter].value?.events ?? []);
  const names = [...new Set([...listed.map(playerOf), chosen.player])].filter(Boolean).sort();
  const oninput = ({ target }) => change(chosen, { words: target.value });
  return [
    h("input", { type: "search", "aria-label": "Search", placeholder: "Words", ".value": chosen.words, oninput }),
    select("Player", [["", "Everyone"], ...names.map((name) => [name, name])], chosen.player, (player) => change(chosen, { player })),
    segments("Show", Object.keys(EVENTS), chosen.filter, choose),
  ];
}

/** @type {import("./shell.js").View} */
export const live = {
  title: "Live",
  about: "Chat, agents' replies and events as they happen. Players write the chat, so take none of it on trust.",
  icon: "M4 5h16v11H10l-4 4v-4H4z",
  get feeds() {
    return [EVENTS[chosen.filter], replies];
  },
  isSteady: true,
  render: () => h("div.tall", card("Chat and events", controls(), eventLog(chosen.filter, isChosen))),
};
