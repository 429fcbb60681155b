// Webhook receivers, and the deliveries that wait or were given up.

import { act, toast } from "./actions.js";
import { h } from "./dom.js";
import { Feed, status } from "./feeds.js";
import { summary } from "./live.js";
import { badge, button, card, count, empty, loaded, table, when } from "./widgets.js";

const SHOWN = 100;

// Asked for apart, so that a long backlog hides no dead letter.
const [dead, waiting] = ["dead", "waiting"].map(
  (state) => new Feed((read) => read("deliveries", { state, limit: SHOWN })),
);

async function retry(which) {
  const done = await act("deliveries_retry", which, dead, waiting, status);
  if (done) toast(`${count(done.retried, "dead letter")} queued again.`);
}

const receiverRow = ([name, { served, delivered, backlog, deadLetters, lastError, runs }]) => [
  name,
  h("b", name),
  !served
    ? badge("no forwarder", "bad")
    : runs?.problem || (lastError && (backlog || runs))
      ? badge("failing", "warn")
      : badge("served", "good"),
  delivered,
  backlog,
  deadLetters,
  h("span.muted", runs?.problem ?? lastError ?? "–"),
];

function receiverTable({ receivers }) {
  const rows = Object.entries(receivers).map(receiverRow);
  if (!rows.length)
    return empty("No receiver is set up", "A receiver wakes an agent when a player speaks. toolkit setup makes one.");
  return table(["Name", "State", "Delivered", "Waiting", "Dead", "Last error"], rows);
}

const deliveryRow = ({ receiver, seq, state, attempts, reason, event }) => [
  `${receiver} ${seq}`,
  when(event.receivedAt),
  receiver,
  summary(event),
  attempts,
  h("span.muted", reason ?? "–"),
  state === "dead" &&
    button("Retry", () => retry({ receiver, seq }), { "aria-label": `Retry ${seq} to ${receiver}` }),
];

const deliveryTable = (feed, none) =>
  loaded(feed, (all) => [
    all.length ? table(["When", "Receiver", "Event", "Tries", "Reason", ""], all.map(deliveryRow)) : none,
    all.length === SHOWN && h("p.more.muted", `These are the newest ${SHOWN}.`),
  ]);

export const deliveries = {
  title: "Deliveries",
  about: "Events for your agents. A dead letter blocks nothing, and is resent with the same id and body.",
  icon: "M21 3L3 10l7 4 4 7zM21 3L10 14",
  feeds: [dead, waiting],
  alerts: () => Object.values(status.value?.receivers ?? {}).reduce((sum, each) => sum + each.deadLetters, 0),
  render: () => [
    card("Receivers", null, loaded(status, receiverTable)),
    card(
      "Dead letters",
      button("Retry all", () => retry({}), { off: !dead.value?.length }),
      deliveryTable(dead, empty("No dead letters", "A delivery that is given up is kept here.")),
    ),
    card("Waiting", null, deliveryTable(waiting, empty("Nothing waits"))),
  ],
};
