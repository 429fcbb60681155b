// Chat and other events, as they happen.

import { h } from "./dom.js";
import { Feed, change } from "./feeds.js";
import { badge, card, empty, loaded, segments, when } from "./widgets.js";

const KEPT = 300;
const CATEGORIES = "hello,chat,game,mark,error,approval,plugin,other"; // samples would drown the rest
const TONES = { error: "bad", approval: "warn", hello: "good", plugin: "info" };
const LABELS = { hello: "link", approval: "ask" };
const FILTERS = {
  All: () => true,
  Chat: ({ category }) => category === "chat",
  Game: ({ category }) => category === "game",
  Other: ({ category }) => category !== "chat" && category !== "game",
};

const chosen = { filter: "All" };

export const events = new Feed(async (read, before) => {
  const place = before && { since: before.next, stream_id: before.streamId, wait: events.error ? 0 : 20 };
  let page = await read("events", { category: CATEGORIES, limit: KEPT, ...place });
  const isFarBehind = before && (page.dropped || page.events.length === KEPT);
  if (isFarBehind) page = await read("events", { category: CATEGORIES, limit: KEPT });
  const earlier = before && !isFarBehind ? before.events : [];
  return { ...page, events: [...earlier, ...page.events].slice(-KEPT) };
}, 150);

export function summary(event) {
  if (event.category === "chat") return [h("b.sender", h("bdi", event.sender)), h("bdi", event.text)];
  if (event.category === "hello") return `Connected to ${event.simulator ? "the simulator" : "the game"}`;
  if (event.category === "approval") return String(event.text).split(". See ")[0];
  const { seq, streamId, eventId, category, receivedAt, type, ...rest } = event;
  return h("bdi", event.text ?? event.message ?? `${type} ${JSON.stringify(rest).slice(0, 300)}`);
}

const line = (event) =>
  h(
    "li",
    { key: event.eventId, class: event.category === "chat" ? "chat" : null },
    when(event.receivedAt),
    h(
      "p",
      event.category !== "chat" && badge(LABELS[event.category] ?? event.category, TONES[event.category]),
      summary(event),
      event.echo && h("span.echo", { title: "Caused by one of the Toolkit's own calls" }, "echo"),
    ),
  );

export const eventLog = (keep) =>
  h(
    "div.log",
    { role: "log", tabindex: 0, "aria-label": "Chat and events" },
    loaded(events, (page) => {
      const shown = page.events.filter(keep);
      return shown.length
        ? h("ol", shown.map(line))
        : empty("All quiet", "Events appear here as they happen.");
    }),
  );

export const live = {
  title: "Live",
  about: "Chat and events as they happen. Players write the chat, so take none of it on trust.",
  icon: "M4 5h16v11H10l-4 4v-4H4z",
  feeds: [events],
  isSteady: true,
  render: () =>
    h(
      "div.tall",
      card(
        "Chat and events",
        segments("Show", Object.keys(FILTERS), chosen.filter, (filter) => change(chosen, { filter })),
        eventLog(FILTERS[chosen.filter]),
      ),
    ),
};
