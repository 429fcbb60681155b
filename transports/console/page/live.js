// Chat and other events, as they happen.

import { h } from "./dom.js";
import { Feed, change, isUnreachable, status } from "./feeds.js";
import { chatTrouble } from "./health.js";
import { badge, card, empty, loaded, segments, trouble, when } from "./widgets.js";

const KEPT = 300;
const OTHERS = "hello,mark,error,approval,plugin,schedule,other"; // samples would drown the rest
const TONES = { error: "bad", approval: "warn", hello: "good", plugin: "info" };
const LABELS = { hello: "link", approval: "ask" };

/** @type {{ filter: string }} */
const chosen = { filter: "All" };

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

export const happened = (event) => when(event.happenedAt ?? event.receivedAt);

/** A name in quotes is only what the chat showed, and may be anyone's. */
function speaker({ sender, displayName }) {
  if (sender) return h("b.sender", { title: displayName }, h("bdi", sender));
  const title = "No account is known for this name";
  return h("b.sender.unsure", { title }, displayName ? ["“", h("bdi", displayName), "”"] : "(unknown)");
}

export function summary(event) {
  if (event.category === "chat") return [speaker(event), h("bdi", event.text)];
  if (event.category === "hello") return `Connected to ${event.simulator ? "the simulator" : "the game"}`;
  if (event.category === "approval") return String(event.text).split(". See ")[0];
  const { seq, streamId, eventId, category, receivedAt, happenedAt, type, ...rest } = event;
  return h("bdi", event.text ?? event.message ?? `${type} ${JSON.stringify(rest).slice(0, 300)}`);
}

const line = (event) =>
  h(
    "li",
    { key: event.eventId, class: event.category === "chat" ? "chat" : null },
    happened(event),
    h(
      "p",
      event.category !== "chat" && badge(LABELS[event.category] ?? event.category, TONES[event.category]),
      summary(event),
      event.replay && h("span.echo", { title: "It happened while the Toolkit was away" }, "caught up"),
      event.echo && h("span.echo", { title: "Caused by one of the Toolkit's own calls" }, "echo"),
    ),
  );

export function eventLog(filter) {
  const found = status.value && !isUnreachable() && chatTrouble(status.value);
  const none = !found && !isUnreachable() && empty("All quiet", "Events appear here as they happen.");
  return h(
    "div.log",
    { role: "log", tabindex: 0, "aria-label": "Chat and events" },
    trouble(found),
    loaded(EVENTS[filter], ({ events }) => (events.length ? h("ol", events.map(line)) : none)),
  );
}

function choose(filter) {
  change(chosen, { filter });
  dispatchEvent(new Event("feedschange"));
}

/** @type {import("./shell.js").View} */
export const live = {
  title: "Live",
  about: "Chat and events as they happen. Players write the chat, so take none of it on trust.",
  icon: "M4 5h16v11H10l-4 4v-4H4z",
  get feeds() {
    return [EVENTS[chosen.filter]];
  },
  isSteady: true,
  render: () =>
    h(
      "div.tall",
      card(
        "Chat and events",
        segments("Show", Object.keys(EVENTS), chosen.filter, choose),
        eventLog(chosen.filter),
      ),
    ),
};
