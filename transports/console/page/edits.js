// What was built, newest first, with Undo, Redo, and Finish for what was cut short.

import { attempt, dialog, isOver } from "./actions.js";
import { pictures } from "./call.js";
import { h } from "./dom.js";
import { change, status } from "./feeds.js";
import { linkTrouble } from "./health.js";
import { Pages } from "./pages.js";
import { goToBox } from "./places.js";
import { badge, button, card, count, empty, loaded, place, trouble, when, who } from "./widgets.js";

const TONES = { done: "good", running: "info", "cut short": "bad", "partly undone": "bad" };

/** @type {Map<number, { mediaType: string, data: string } | undefined>} */
let images = new Map(); // of the builds that are listed. None ever changes, so each is fetched once.

const pages = new Pages("edits", 25, {}, async (read, params) => {
  const { edits } = await read("edits", params);
  const image = async (edit) =>
    images.has(edit) ? images.get(edit) : (await read("edit_picture", { edit }).catch(() => ({}))).image;
  const builds = edits.filter(({ operation }) => operation !== "undo");
  images = new Map(await Promise.all(builds.map(async ({ edit }) => [edit, await image(edit)])));
  return edits.map((edit) => ({ id: edit.edit, ...edit })).toReversed();
});

/** @type {{ busy: number | null, report: { id: number, tone: string, title: string, more: unknown, error?: Error } | null }} */
const latest = { busy: null, report: null }; // what the owner did last, and what came of it

function report(done, verb) {
  const changed = done.restored ?? done.changed;
  const shown = done.keptAt ?? [];
  const kept = ({ at, block, why }) => h("li", h("code", at.join(" ")), ` ${block ?? "unknown"}: ${why}`);
  return {
    tone: done.error ? "bad" : done.kept || !changed ? "warn" : "good",
    title: `${count(changed, "block")} ${verb}, ${done.kept.toLocaleString("en")} kept.`,
    more: [
      [done.note, done.error].filter(Boolean).join(" "),
      h(
        "ul",
        shown.map(kept),
        shown.length > 0 && done.kept > shown.length && h("li", `and ${done.kept - shown.length} more`),
      ),
    ],
  };
}

function failure(error, verb) {
  const { edit, blocksSet, blocksPlanned } = error.details ?? {};
  if (blocksPlanned) {
    const title = `It was cut short, with at least ${blocksSet.toLocaleString("en")} of ${count(blocksPlanned, "block")} ${verb}.`;
    return { tone: "warn", title, more: `${error.message} Finish on edit ${edit} does the rest.` };
  }
  const isUnknown = ["unreachable", "result_unknown"].includes(error.code);
  const title = isUnknown ? "How far it came is not known." : "It did not go through.";
  return { tone: isUnknown ? "warn" : "bad", title, more: error.message, error };
}

/** The report stands at the row `id`. */
async function make(method, { id }, verb, edit = id) {
  change(latest, { busy: id, report: null });
  const { result, error } = await attempt(method, { edit }, pages.feed);
  change(latest, { busy: null, report: { id, ...(error ? failure(error, verb) : report(result, verb)) } });
}

async function redo(edit) {
  const effect = `Makes it again at ${place(edit)}. Blocks that players have changed since are kept.`;
  if (await dialog(`Redo edit ${edit.id}?`, effect, "Redo")) await make("undo", edit, "set again", edit.undoneBy);
}

async function undo(edit) {
  const effect = `Puts back what was at ${place(edit)}. Blocks that players have changed since are kept.`;
  if (await dialog(`Undo edit ${edit.id}?`, effect, "Undo")) await make("undo", edit, "put back");
}

function item(edit) {
  const { id, state, kept, canFinish } = edit;
  const off = latest.busy !== null || state === "running";
  const made = latest.report?.id === id && !isOver(latest.report?.error) && latest.report;
  return h(
    "article.edit",
    { key: id, "aria-label": `Edit ${id}` },
    when(edit.at),
    h(
      "div",
      h("p", h("b", `Edit ${id}`), " ", h("bdi", edit.what)),
      edit.words && h("p.small", h("q", h("bdi", edit.words))),
      h(
        "p.muted.small",
        who(edit.agent),
        edit.for && [" for ", h("bdi", edit.for)],
        ` · ${count(edit.changed, "block")} · `,
        edit.box.length > 0 && h("a", { href: "#/map", title: "Show on the map", onclick: () => goToBox(edit) }, place(edit)),
      ),
      images.get(id) && pictures({ after: images.get(id) }),
    ),
    h(
      "div.row",
      latest.busy === id ? badge("Working…") : badge(state, TONES[state]),
      kept > 0 && badge(`${count(kept, "block")} kept`, "warn"),
      canFinish && button("Finish", () => make("edit_finish", edit, "set"), { off }),
      edit.operation !== "undo" && [
        button("Undo", () => undo(edit), { off: off || (state === "undone" && !kept) }),
        button("Redo", () => redo(edit), { off: off || !edit.undoneBy }),
      ],
    ),
    made && h("div.notice", { class: made.tone, role: "status" }, h("b", made.title), " ", made.more),
  );
}

function none() {
  if (pages.isNarrowed) return empty("No older edits");
  const rest = "Audit has the changes that could not be recorded.";
  return status.value?.capabilities?.includes("world_files") === false
    ? empty("Nothing can be undone here", `The world's files are out of reach. ${rest}`)
    : empty("No edits are recorded", `Builds and block commands are listed here, for you to undo. ${rest}`);
}

/** @type {import("./shell.js").View} */
export const edits = {
  title: "Edits",
  about: "What agents have built. Undo keeps what players have changed since, and Redo takes it back.",
  icon: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM12 12l8-4.5M12 12L4 7.5M12 12v9",
  feeds: [pages.feed],
  enter: () => (latest.report = null),
  render: () => [
    status.value && trouble(linkTrouble(status.value)),
    card(
      "Edits",
      pages.buttons(),
      loaded(pages.feed, (all) => (all.length ? all.toReversed().map(item) : none())),
    ),
  ],
};
