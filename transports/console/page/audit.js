// The audit log, newest first.

import { act } from "./actions.js";
import { h } from "./dom.js";
import { Feed, redraw } from "./feeds.js";
import { Pages } from "./pages.js";
import { badge, button, card, count, effectBadge, empty, loaded, outcomeBadge, spaced, when, who } from "./widgets.js";

const OUTCOMES = "not_ok ok failed not_found unconfirmed result_unknown approval_required denied forbidden unauthorized not_connected";
const MAX_STEPS = 10_000;

const roster = new Feed((read) => read("agent_list"), 10_000);
const pages = new Pages("audit", 50, { agent: "", outcome: "", contains: "" }, (read, params) => {
  const id = params.contains?.match(/^#(\d{1,15})$/)?.[1];
  if (id) return read("audit", { id: Number(id) });
  pages.feed.every = params.contains ? 15_000 : 2000; // a search may read the whole log
  return read("audit", params);
});

const wholes = new Map(); // by id, the open entries that were fetched with all their steps

export const showInAudit = (id) => pages.reset({ contains: `#${id}` });

async function showAll(id) {
  const [entry] = (await act("audit", { id, steps: MAX_STEPS })) ?? [];
  for (const known of wholes.keys()) if (!pages.open.has(known)) wholes.delete(known);
  wholes.set(id, entry);
  redraw();
}

/** Arguments too long to keep are stored as the start of their JSON. */
const isCut = (params) => typeof params.cut === "string" && Object.keys(params).join() === "cut,bytes";

function brief({ params, steps }) {
  if (Array.isArray(params.commands)) return params.commands.join("; ");
  if (isCut(params)) return steps.join("; ") || params.cut;
  const text = params.command ?? JSON.stringify(params);
  return typeof text === "string" && text !== "{}" ? text : "";
}

const fault = ({ number, status, command, reason }) =>
  h("li", { value: number }, badge(spaced(status), status === "failed" ? "bad" : "warn"), " ", command, reason && h("p", reason));

const part = (caption, shown, all) => (shown.length < all ? `${caption}, the first ${shown.length}` : caption);

function whole(listed) {
  const fetched = wholes.get(listed.id);
  const isCurrent = fetched?.outcome === listed.outcome && fetched.stepCount === listed.stepCount;
  const { id, params, message, steps, stepCount, faults, faultCount } = isCurrent ? fetched : listed;
  const isPart = steps.length < Math.min(stepCount, MAX_STEPS) || faults.length < faultCount;
  const figure = (caption, ...content) => h("figure.words", h("figcaption", caption), content);
  return [
    h("p.muted.small", `Entry ${id}, of ${listed.agent} via ${listed.transport}.`),
    message && h("p", message),
    faultCount > 0 &&
      figure(part(`${count(faultCount, "command")} did not go through`, faults, faultCount), h("ol.steps", faults.map(fault))),
    stepCount > 0 &&
      figure(
        part(`Sent to the game: ${count(stepCount, "change")}`, steps, stepCount),
        h("ol.steps", { tabindex: 0 }, steps.map((step) => h("li", step))),
      ),
    isPart && button("Show them all", () => showAll(id)),
    h(
      "details",
      { open: stepCount ? null : "" },
      h("summary.muted.small", "Arguments, in the caller's own words", isCut(params) && " (only their start was kept)"),
      h("div.words", h("pre", isCut(params) ? params.cut : JSON.stringify(params))),
    ),
  ];
}

const item = (entry) =>
  h(
    "details.entry",
    pages.entry(entry.id),
    h(
      "summary",
      when(entry.at),
      h("span.asked", who(entry.agent), " ", h("code", h("b", entry.operation), " ", brief(entry).slice(0, 200))),
      h("span.came.muted.small", entry.message ?? `via ${entry.transport}`),
      h("span.row", effectBadge(entry.effect), outcomeBadge(entry.outcome)),
    ),
    pages.open.has(entry.id) && h("div", whole(entry)),
  );

const controls = () => [
  pages.search("Words, or #entry"),
  pages.select("Agent", "agent", "Everyone", ["owner", ...(roster.value ?? []).map(({ name }) => name)]),
  pages.select("Outcome", "outcome", "Any outcome", OUTCOMES.split(" ")),
  pages.buttons(),
];

const none = () =>
  pages.isNarrowed ? empty("No entry matches") : empty("No entries", "Changes and refusals are recorded here.");

/** @type {import("./shell.js").View} */
export const audit = {
  title: "Audit",
  about: "Every change and every refusal. A change is written here before it is sent.",
  icon: "M6 3h12v18H6zM9 8h6M9 12h6M9 16h4",
  feeds: [pages.feed, roster],
  enter: () => pages.open.clear(),
  heldBy: () => pages.open.size > 0 && "an entry is open",
  render: () =>
    card(
      "Entries",
      controls(),
      loaded(pages.feed, (all) => (all.length ? all.toReversed().map(item) : none())),
    ),
};
