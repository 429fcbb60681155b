// The runs of command receivers, newest first.

import { act, toast } from "./actions.js";
import { isStillWanted } from "./deliveries.js";
import { h } from "./dom.js";
import { isUnreachable, status } from "./feeds.js";
import { runProblems } from "./health.js";
import { Pages } from "./pages.js";
import { badge, button, card, count, empty, loaded, notice, outcomeBadge, spaced, trouble, when } from "./widgets.js";

const OUTCOMES = {
  running: "info",
  answered: "good",
  done: "good",
  silent: "warn",
  undelivered: "bad",
  failed: "bad",
  timed_out: "bad",
  interrupted: "bad",
  not_started: "bad",
};

const pages = new Pages("runs", 25, { outcome: "", contains: "" }, (read, params) => read("runs", params));

async function retry({ receiver, seq, stale }) {
  if (!(await isStillWanted(stale))) return;
  const done = await act("deliveries_retry", { receiver, seq }, pages.feed, status);
  if (!done) return;
  if (done.retried) pages.reset();
  toast(done.retried ? "It is queued. Its new run will be listed here." : "It was no longer kept.", "info");
}

const took = ({ seconds }) => (seconds === null ? "time unknown" : `${seconds.toFixed(1)} s`);
const asker = ({ player, displayName, type }) => player ?? (displayName ? `“${displayName}”` : `(${type})`);
const lines = (text) => text.split("\n").map((line) => h("span.line", line));
const quoted = (caption, text) => text && h("figure.words", h("figcaption", caption), h("pre", lines(text)));

/** An answer is no proof that the work was done, so calls that went wrong show beside it. */
function badges({ outcome, calls, callCount }) {
  const wrong = calls.filter((call) => !["ok", "running"].includes(call.outcome)).length;
  const isUnknown = outcome === "running" && isUnreachable();
  return [
    wrong > 0 && badge(`${wrong} of ${count(calls.length, "call")} not ok`, "warn"),
    callCount > calls.length && badge(`${count(callCount - calls.length, "call")} not listed`, "warn"),
    isUnknown ? badge("unknown", "warn") : badge(spaced(outcome), OUTCOMES[outcome]),
  ];
}

const callItem = (call) =>
  h(
    "li",
    outcomeBadge(call.outcome),
    " ",
    h("code", h("b", call.operation), " ", call.params),
    call.seconds !== null && h("span.muted.small", ` ${took(call)}`),
    call.message && h("p.muted.small", call.message.replaceAll("`", "")),
  );

const whole = (run) => [
  h("p.muted.small", `Run ${run.id} of ${run.receiver}, as ${run.agent}. Asked at `, when(run.askedAt), "."),
  run.advice && notice(run.error ? "bad" : "warn", h("b", run.error), " ", run.advice.replaceAll("`", "")),
  run.delivery === "dead" && button("Start it again", () => retry(run)),
  quoted(`${asker(run)} asked`, run.text),
  h(
    "figure.words",
    h("figcaption", count(run.callCount, "call")),
    h("ol", run.calls.map(callItem)),
    run.callCount > run.calls.length &&
      h("p.muted.small", `These are the first ${run.calls.length}. Audit has every change.`),
  ),
  quoted("Shown in the game", run.answer),
  !run.answer?.endsWith(run.printed) && quoted("Printed, and not sent", run.printed),
  quoted("Standard error", run.stderr),
];

const item = (run) =>
  h(
    "details.entry.run",
    pages.entry(run.id),
    h(
      "summary",
      when(run.at),
      h("span.asked", h("bdi.sender", asker(run)), run.text),
      h("span.came.muted.small", `${took(run)} · `, firstLine(run.error ?? run.answer ?? run.printed)),
      h("span.row", badges(run)),
    ),
    pages.open.has(run.id) && h("div", whole(run)),
  );

const firstLine = (text) => text?.split("\n")[0] ?? "No answer";

function none() {
  if (pages.isNarrowed) return empty("No run matches");
  return Object.values(status.value?.receivers ?? {}).some((receiver) => receiver.runs)
    ? empty("No runs yet", "A run starts when chat matches a receiver's pattern, such as @agent hello.")
    : empty("No receiver starts a command", "Run toolkit setup claude-code --wake.");
}

const controls = () => [
  pages.search("Words, call or error"),
  pages.select("Outcome", "outcome", "Any outcome", Object.keys(OUTCOMES)),
  pages.buttons(),
];

function standing(now) {
  const waking = Object.entries(now.receivers).filter(([, { runs }]) => runs);
  const figures = ([name, { runs }]) =>
    `${name}: ${runs.running} running, ` +
    `${runs.inADay ?? "?"} of ${count(runs.dailyRuns, "run")} in 24 hours. `;
  return [
    waking.length > 0 && !now.connected && notice("warn", h("b", "The game is not connected. "), "Chat waits."),
    runProblems(now).map(trouble),
    waking.length > 0 && h("p.muted", waking.map(figures)),
  ];
}

/** @type {import("./shell.js").View} */
export const runs = {
  title: "Runs",
  about: "Each time that an event started a program: who asked, what it called, and what came of it.",
  icon: "M7 4l12 8-12 8z",
  feeds: [pages.feed],
  enter: () => pages.open.clear(),
  heldBy: () => pages.open.size > 0 && "a run is open",
  alerts: () => status.value && runProblems(status.value).length,
  render: () => [
    !isUnreachable() && status.value && standing(status.value),
    card(
      "Runs",
      controls(),
      loaded(pages.feed, (all) => (all.length ? all.toReversed().map(item) : none())),
    ),
  ],
};
