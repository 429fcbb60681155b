// Receivers, and the deliveries that wait or were given up.

import { act, attempt, dialog, toast } from "./actions.js";
import { h } from "./dom.js";
import { Feed, change, isUnreachable, refresh, status } from "./feeds.js";
import { receiverProblems } from "./health.js";
import { happened, summary } from "./live.js";
import { badge, button, card, count, empty, loaded, notice, table, trouble, who, withCode } from "./widgets.js";

const SHOWN = 100;
const NAMED = 5; // of each receiver's letters, before they are all retried
const WAIT = 10; // seconds, for what comes of a retry

// Asked for apart, so that a long backlog hides no dead letter.
const [dead, queued] = ["dead", "waiting"].map(
  (state) => new Feed((read) => read("deliveries", { state, limit: SHOWN })),
);

/** @type {{ said: object | null }} */
const latest = { said: null }; // what came of the owner's last retry

/** As `[tone, what]`. */
function told({ retried, delivered, failed, waiting }) {
  if (!retried) return ["warn", "There was no such dead letter any more."];
  const counts = [failed && `${failed} failed again`, waiting && `${waiting} not ended after ${WAIT} seconds`];
  const words = [`${delivered} delivered`, ...counts.filter(Boolean)].join(", ");
  return [failed ? "bad" : waiting ? "warn" : "good", `Retried ${retried}: ${words}.`];
}

async function retry(which) {
  change(latest, { said: notice("info", "Trying again…") });
  const { result, error } = await attempt("deliveries_retry", { ...which, wait: WAIT }, dead, queued, status);
  const [tone, what] = error ? ["bad", error.message] : told(result);
  change(latest, { said: notice(tone, h("b", what), " ", withCode(result?.reason ?? "")) });
  toast(what, tone); // the notice may be off a phone's screen
}

/** `stale` says why a letter is, if it is. */
export const isStillWanted = async (stale) =>
  !stale || dialog("Send this stale request?", `${stale} The agent may do the same thing twice.`, "Send it");

const receivers = () => Object.entries(status.value?.receivers ?? {});
const total = (field) => receivers().reduce((sum, [, each]) => sum + each[field], 0);

async function retryAll() {
  await refresh(dead, status);
  const plans = receivers().map(([name, { deadLetters, staleLetters, runs }]) => {
    const fresh = deadLetters - staleLetters;
    const shown = (dead.value ?? []).filter((each) => each.receiver === name && !each.stale).slice(-NAMED);
    const items = [...shown.map(({ event }) => summary(event)), fresh > shown.length && "and earlier ones"];
    return fresh > 0 && [
      h("p", who(name), runs ? ` starts ${count(fresh, "run")}:` : ` is sent ${count(fresh, "event")}:`),
      h("ul.letters", items.map((item) => item && h("li", item))),
    ];
  });
  const stale = total("staleLetters");
  const left = stale > 0 && h("p.muted", `This leaves out ${count(stale, "stale letter")}: old, or asked again.`);
  if (await dialog("Retry these?", [plans, left], "Retry")) await retry({});
}

async function discard(what, which) {
  if (!(await dialog(`Discard ${what}?`, "This cannot be undone.", "Discard"))) return;
  change(latest, { said: null });
  await act("deliveries_discard", which, dead, status);
}

function deadTools() {
  const [all, stale] = [total("deadLetters"), total("staleLetters")];
  return [
    button("Retry all", retryAll, { off: all === stale }),
    button("Discard stale", () => discard(count(stale, "stale letter"), {}), { off: !stale }),
    button("Discard all", () => discard(count(all, "dead letter"), { everything: true }), { off: !all }),
  ];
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
  receiver.rateLimited,
  h("span.muted", withCode(receiver.runs?.problem ?? receiver.lastError ?? "–")),
  !receiver.served && button("Forget", () => forget(name, receiver), { "aria-label": `Forget ${name}` }),
];

function receiverTable() {
  const columns = ["Name", "State", "Delivered", "Waiting", "Dead", "Dropped", "Last error", ""];
  if (receivers().length) return table(columns, receivers().map(receiverRow));
  return empty(
    "No receiver is set up",
    "A receiver wakes an agent when a player speaks. Run ",
    h("code", "toolkit setup claude-code --wake"),
    " or ",
    h("code", "toolkit setup hermes"),
    ".",
  );
}

const deliveryRow = ({ receiver, seq, state, attempts, reason, event, stale }) => [
  `${receiver} ${seq}`,
  happened(event),
  who(receiver),
  summary(event),
  attempts,
  [stale && h("p", badge("stale", "warn"), " ", stale), h("span.muted", withCode(reason ?? "–"))],
  state === "dead" &&
    h(
      "div.row.unbroken",
      button("Retry", async () => (await isStillWanted(stale)) && retry({ receiver, seq }), {
        "aria-label": `Retry ${seq} to ${receiver}`,
      }),
      button("Discard", () => discard("this letter", { receiver, seq }), {
        "aria-label": `Discard ${seq} to ${receiver}`,
      }),
    ),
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
  alerts: () => total("deadLetters"),
  enter: () => (latest.said = null),
  render: () => [
    status.value && receiverProblems(status.value).map(trouble),
    card("Receivers", null, loaded(status, receiverTable)),
    latest.said,
    card(
      "Dead letters",
      deadTools(),
      deliveryTable(dead, empty("No dead letters", "A delivery that is given up is kept here.")),
    ),
    card("Waiting", null, deliveryTable(queued, empty("Nothing waits"))),
  ],
};
