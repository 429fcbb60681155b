// Webhook receivers, and the deliveries that wait or were given up.

import { act, attempt, dialog } from "./actions.js";
import { h } from "./dom.js";
import { Feed, change, isUnreachable, status } from "./feeds.js";
import { receiverProblems } from "./health.js";
import { happened, summary } from "./live.js";
import { badge, button, card, count, empty, loaded, notice, table, trouble, who } from "./widgets.js";

const SHOWN = 100;

// Asked for apart, so that a long backlog hides no dead letter.
const [dead, queued] = ["dead", "waiting"].map(
  (state) => new Feed((read) => read("deliveries", { state, limit: SHOWN })),
);

/** @type {{ said: object | null }} */
const latest = { said: null }; // what came of the owner's last retry

function told({ retried, delivered, failed, waiting, reason }) {
  if (!retried) return notice("warn", "There was no such dead letter any more.");
  const counts = [failed && `${failed} failed again`, waiting && `${waiting} not tried yet`];
  const words = [`${delivered} delivered`, ...counts.filter(Boolean)].join(", ");
  return notice(failed ? "bad" : waiting ? "warn" : "good", h("b", `Retried ${retried}: ${words}.`), " ", reason);
}

async function retry(which) {
  change(latest, { said: notice("info", "Trying again…") });
  const { result, error } = await attempt("deliveries_retry", { ...which, wait: 5 }, dead, queued, status);
  change(latest, { said: error ? notice("bad", error.message) : told(result) });
}

async function forget(receiver, { backlog, deadLetters }) {
  const effect = `Its ${count(backlog + deadLetters, "undelivered event")} will be dropped. This cannot be undone.`;
  if (await dialog(`Forget ${receiver}?`, effect, "Forget"))
    await act("receiver_forget", { receiver }, dead, queued, status);
}

/** Green is for a receiver that is known to take what it is sent. */
function stateOf({ served, delivered, lastError, runs }) {
  if (isUnreachable()) return badge("unknown");
  if (!served) return badge("no forwarder", "bad");
  if (runs?.problem || lastError) return badge("failing", "bad");
  return delivered ? badge("delivering", "good") : badge("nothing delivered yet");
}

const receiverRow = ([name, receiver]) => [
  name,
  who(name),
  stateOf(receiver),
  receiver.delivered,
  receiver.backlog ?? "?",
  receiver.deadLetters ?? "?",
  h("span.muted", receiver.runs?.problem ?? receiver.lastError ?? "–"),
  !receiver.served && button("Forget", () => forget(name, receiver), { "aria-label": `Forget ${name}` }),
];

function receiverTable({ receivers }) {
  const rows = Object.entries(receivers).map(receiverRow);
  if (rows.length) return table(["Name", "State", "Delivered", "Waiting", "Dead", "Last error", ""], rows);
  return empty(
    "No receiver is set up",
    "A receiver wakes an agent when a player speaks. Run ",
    h("code", "toolkit setup claude-code --wake"),
    " or ",
    h("code", "toolkit setup hermes"),
    ", and restart the daemon.",
  );
}

const deliveryRow = ({ receiver, seq, state, attempts, reason, event }) => [
  `${receiver} ${seq}`,
  happened(event),
  who(receiver),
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

/** @type {import("./shell.js").View} */
export const deliveries = {
  title: "Deliveries",
  about: "Events for your agents. A dead letter blocks nothing, and is resent with the same id and body.",
  icon: "M21 3L3 10l7 4 4 7zM21 3L10 14",
  feeds: [dead, queued],
  alerts: () => Object.values(status.value?.receivers ?? {}).reduce((sum, each) => sum + each.deadLetters, 0),
  enter: () => (latest.said = null),
  render: () => [
    status.value && receiverProblems(status.value).map(trouble),
    card("Receivers", null, loaded(status, receiverTable)),
    latest.said,
    card(
      "Dead letters",
      button("Retry all", () => retry({}), { off: !dead.value?.length }),
      deliveryTable(dead, empty("No dead letters", "A delivery that is given up is kept here.")),
    ),
    card("Waiting", null, deliveryTable(queued, empty("Nothing waits"))),
  ],
};
