// The audit log, newest first.

import { h } from "./dom.js";
import { Feed, refresh } from "./feeds.js";
import { badge, button, card, count, effectBadge, empty, loaded, select, table, when, who } from "./widgets.js";

const PAGE = 50;
const TONES = { ok: "good", running: "info", approval_required: "warn" };

const chosen = { agent: "", pages: [] }; // `pages` holds where each older page starts

const roster = new Feed((read) => read("agent_list"), 10_000);
const entries = new Feed((read) =>
  read("audit", { limit: PAGE, agent: chosen.agent || null, before: chosen.pages.at(-1) }),
);

function choose(change) {
  Object.assign(chosen, change);
  refresh(entries);
}

function what({ operation, params, message, steps, stepCount }) {
  const words = JSON.stringify(params);
  return h(
    "details.entry",
    h(
      "summary",
      h("code", h("b", operation), " ", h("span.muted", words === "{}" ? "" : words.slice(0, 200))),
    ),
    h("figure.words", h("figcaption", "Arguments, in the caller's own words"), h("pre", words)),
    stepCount > 0 &&
      h(
        "figure.words",
        h("figcaption", `Sent to the game: ${count(stepCount, "change")}`),
        h(
          "pre",
          steps.map((step) => h("div", step)),
          stepCount > steps.length && "…",
        ),
      ),
    message && h("p.muted.small", message),
  );
}

const row = (entry) => [
  entry.id,
  when(entry.at),
  [who(entry.agent), h("p.muted.small", `via ${entry.transport}`)],
  what(entry),
  effectBadge(entry.effect),
  badge(entry.outcome.replaceAll("_", " "), TONES[entry.outcome] ?? "bad"),
];

function controls() {
  const { agent, pages } = chosen;
  const names = ["owner", ...(roster.value ?? []).map(({ name }) => name)].map((name) => [name, name]);
  const shown = entries.value ?? [];
  return [
    select("Agent", [["", "Everyone"], ...names], agent, (agent) => choose({ agent, pages: [] })),
    button("Newer", () => choose({ pages: pages.slice(0, -1) }), { off: !pages.length }),
    button("Older", () => choose({ pages: [...pages, shown[0].id] }), { off: shown.length < PAGE }),
  ];
}

const show = (all) =>
  all.length
    ? table(["When", "Who", "What", "Effect", "Outcome"], all.toReversed().map(row))
    : empty("No entries", "Changes and refusals are recorded here.");

export const audit = {
  title: "Audit",
  about: "Every change and every refusal. A change is written here before it is sent.",
  icon: "M6 3h12v18H6zM9 8h6M9 12h6M9 16h4",
  feeds: [entries, roster],
  render: () => h("div.audit", card("Entries", controls(), loaded(entries, show))),
};
