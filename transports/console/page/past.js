// The world's past on the map: a time to look at, what changed in the place in view, and Roll back.

import { attempt, dialog } from "./actions.js";
import { h } from "./dom.js";
import { Feed, change } from "./feeds.js";
import { outdateTerrain, shownTime } from "./terrain.js";
import { badge, button, card, count, empty, loaded, notice, place, spaced, toggle, when } from "./widgets.js";

/** @import { Viewport } from "./terrain.js" */

const STOPS = 200;
const FARTHEST = 256; // blocks from the middle
const MOST_EPISODES = 30;

export const record = new Feed((read) => read("past"), 30_000);

// Asking makes the game save, so the story is fetched only when the owner wants it.
/** @type {{ told: any, dimension: string, isBusy: boolean, report: { tone: string, text: unknown } | null }} */
const story = { told: null, dimension: "", isBusy: false, report: null };
export const forgetReport = () => void (story.report = null);
const options = { everything: false, items: false };

/** The last hours take as much of the slider as the weeks before them. */
export function timeSlider() {
  const first = record.value?.enabled && record.value.firstChangeAt;
  if (!first) return null;
  const now = Date.now(); // the same for the slider's ends and for its knob
  const reach = Math.log1p(Math.max(now - first, 1000) / 60_000);
  const stop = shownTime.at === null ? 0 : Math.log1p((now - shownTime.at) / 60_000) / reach;
  function slide({ target }) {
    const back = 1 - target.value / STOPS;
    const at = Math.max(Math.round(now - Math.expm1(back * reach) * 60_000), first + 1);
    change(shownTime, { at: back ? at : null });
  }
  return h(
    "div.row.timeline",
    h("input", {
      type: "range",
      min: 0,
      max: STOPS,
      "aria-label": "Time",
      "aria-valuetext": shownTime.at === null ? "Now" : new Date(shownTime.at).toLocaleString(),
      ".value": String(Math.max(Math.round(STOPS * (1 - stop)), 0)),
      oninput: slide,
    }),
    h("span.small", shownTime.at === null ? "As it is" : when(shownTime.at)),
    button("Now", () => change(shownTime, { at: null }), { off: shownTime.at === null }),
  );
}

/** @param {Viewport} view */
async function fetchStory({ x, y, z, dimension, across, down }) {
  const radius = Math.min(Math.ceil(Math.max(across, down)), FARTHEST - 16);
  change(story, { isBusy: true });
  const { result, error } = await attempt("changes", { at: [x, y, z], radius, dimension, limit: MOST_EPISODES }, record);
  change(story, { told: result ?? null, dimension, isBusy: false });
  if (error) change(story, { report: { tone: "bad", text: error.message } });
}

async function rollBack({ box, since }, view) {
  const { dimension } = story;
  const params = { box, to: since, dimension, items: options.items, replace: options.everything ? "all" : "damage" };
  change(story, { isBusy: true, report: null });
  const { result: planned, error } = await attempt("rollback", { ...params, preview: true });
  change(story, { isBusy: false });
  if (error) return change(story, { report: { tone: "bad", text: error.message } });
  const left = planned.skipped > 0 && ` It leaves ${count(planned.skipped, "block")} as they are.`;
  if (!planned.changed) return change(story, { report: { tone: "warn", text: ["Nothing can be put back.", left] } });
  const { mediaType, data } = planned.image ?? {};
  const effect = [
    h("p", `It changes ${count(planned.changed, "block")} at ${place({ box, dimension })}.`, left),
    planned.playerMade > 0 && notice("warn", `It takes away ${count(planned.playerMade, "block")} that somebody placed.`),
    options.items && notice("warn", "Items and treasure come back as copies of what someone may still hold."),
    data && h("img.large", { src: `data:${mediaType};base64,${data}`, alt: "The place afterwards" }),
  ];
  if (!(await dialog(["Roll back to ", when(Date.parse(since)), "?"], effect, "Roll back"))) return;
  change(story, { isBusy: true });
  const { result: done, error: failure } = await attempt("rollback", params);
  const undo = done?.edit && [" ", h("a", { href: "#/edits" }, `Edit ${done.edit}`), " can be undone."];
  const text = failure?.message ?? [`${count(done.changed, "block")} put back. ${done.error ?? ""}`, undo];
  change(story, { report: { tone: failure || done.error ? "bad" : done.changed ? "good" : "warn", text } });
  await fetchStory(view);
  outdateTerrain();
  change(shownTime, { at: null });
}

const listed = (counts) =>
  Object.entries(counts)
    .map(([name, number]) => `${number.toLocaleString("en")} ${spaced(name)}`)
    .join(", ");

function witnesses({ edit, by, near, fits }) {
  if (edit) return `The Toolkit's edit ${edit}.`;
  if (by) return `By ${by.join(", ")}, says CoreProtect.`;
  const counts = Object.entries(fits ?? {}).map(([name, words]) => ` By the counts, ${name} ${words}.`);
  const who = near?.length ? `Near: ${near.join(", ")}.` : near ? "Nobody was near." : "Who was near is not known.";
  return [who, counts];
}

function episode(told, number, view) {
  const { box, since, until, went, came, containers = [], moreContainers } = told;
  const line = (head, counts) => counts && h("p", h("b", head), " ", listed(counts));
  const held = ({ at, lost, gained, sign }) => [
    line(`${at.join(" ")} lost`, lost),
    line(`${at.join(" ")} gained`, gained),
    sign && h("p", h("b", `${at.join(" ")} said`), " ", h("bdi", sign)),
  ];
  const before = Date.parse(since);
  return h(
    "li",
    { key: `${box} ${until}`, "aria-label": `Episode ${number}` },
    h("p", badge(number, "bad"), " ", when(Date.parse(until))),
    [line("Went", went), line("Came", came), containers.map(held)],
    moreContainers && h("p", `And ${count(moreContainers, "more container")}.`),
    h("p.muted.small", place({ box, dimension: story.dimension }), ". ", witnesses(told)),
    h(
      "div.row",
      button("Show before", () => change(shownTime, { at: before }), { "aria-pressed": shownTime.at === before }),
      !told.edit && button("Roll back", () => rollBack(told, view), { off: story.isBusy }),
    ),
  );
}

function episodes({ episodes: all, blocks, more, recordedSince }, view) {
  if (blocks === undefined) return empty("No record", "The record of this place has not begun, or has only just.");
  const since = ["All of this place is on record since ", when(Date.parse(recordedSince)), "."];
  if (!all.length) return empty("Nobody has changed it", since);
  const option = (name, label) => toggle(label, options[name], (on) => change(options, { [name]: on }));
  return [
    h("ul.episodes", all.map((told, index) => episode(told, index + 1, view))),
    h(
      "div.rolling",
      h("p.muted.small", more && `${count(more, "smaller episode")} left out. `, since, " Being near is no proof."),
      option("everything", "A rollback also takes away what was built since"),
      option("items", "A rollback also brings back items, as copies"),
    ),
  ];
}

/** @param {Viewport | null} view */
export const pastCard = (view) =>
  card(
    "The past",
    button(story.isBusy ? "Working…" : "What changed here?", () => view && (change(story, { report: null }), fetchStory(view)), {
      off: story.isBusy || !view || !record.value?.enabled,
    }),
    story.report && h("p.notice", { class: story.report.tone, role: "status" }, story.report.text),
    loaded(record, ({ enabled, problems }) => [
      problems.map((problem) => notice("bad", problem)),
      !enabled && empty("Not recorded", "past.enabled is false in the settings."),
      story.told && episodes(story.told, view),
    ]),
  );

/** @param {Viewport} view */
export function episodeLayer(view, scale) {
  const outline = ({ box: [x1, , z1, x2, , z2] }, index) => {
    const [west, north] = [(x1 - view.x) * scale, (z1 - view.z) * scale];
    const [width, depth] = [(x2 + 1 - x1) * scale, (z2 + 1 - z1) * scale];
    return h(
      "g.zone.episode",
      h("path", { d: `M${west} ${north}h${width}v${depth}h${-width}z` }),
      h("text", { x: west + width / 2, y: north - 4 }, index + 1),
    );
  };
  return story.dimension === view.dimension && h("g", story.told?.episodes.map(outline));
}
