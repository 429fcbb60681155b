// The place that the map shows, which outlives the page, and the ways to go to another.

import { toast } from "./actions.js";
import { shownServer } from "./api.js";
import { h } from "./dom.js";
import { Feed, change } from "./feeds.js";
import { newestEdits } from "./terrain.js";
import { plainId } from "./widgets.js";
import { coordinates, zones } from "./zones.js";

/** @import { Viewport } from "./terrain.js" */

export const [NEAREST, FARTHEST] = [8, 256]; // blocks from the middle to the nearer edge
export const BORDER = 29_999_000;
const KEPT = `toolkit.map.v1.${shownServer}`;

export const within = (low, value, high) => Math.min(Math.max(value, low), high);

// `at` and `span` are where the owner has gone and zoomed to. Until then the map follows the player.
export const FOLLOWING = { at: null, span: null, marked: null };

/** @type {{ player: string | null, radius: number, span: number | null } & Record<"at" | "marked" | "last", any>} */
export const chosen = { player: null, radius: 32, last: null, ...FOLLOWING, ...JSON.parse(localStorage.getItem(KEPT) ?? "{}") };

addEventListener("pagehide", keepPlace);
document.addEventListener("visibilitychange", keepPlace); // a phone may end the page without another word

let kept = JSON.stringify(chosen);

/** Only a tab that has moved does, or it would take back another's move. */
function keepPlace() {
  const now = JSON.stringify({ ...chosen, marked: null });
  if (now !== kept) localStorage.setItem(KEPT, (kept = now));
}

/** A place with land in each dimension, the spawn's first. Without the world's files there is none. */
export const starts = new Feed((read) => read("map_places"), 60_000);

/** Of a zone or an edit. */
export function goToBox({ box, dimension }) {
  const [x1, , z1, x2, y2, z2] = box;
  const at = { x: (x1 + x2 + 1) / 2, y: y2 < 2031 ? y2 : 64, z: (z1 + z2 + 1) / 2, dimension };
  change(chosen, { at, span: within(16, Math.max(x2 - x1, z2 - z1), FARTHEST), marked: { box, dimension } });
}

/** @param {Viewport} view */
export function markLayer(view, scale) {
  if (chosen.marked?.dimension !== view.dimension) return null;
  const [x1, , z1, x2, , z2] = chosen.marked.box;
  const [width, depth] = [(x2 + 1 - x1) * scale, (z2 + 1 - z1) * scale];
  return h("path.marked", { d: `M${(x1 - view.x) * scale} ${(z1 - view.z) * scale}h${width}v${depth}h${-width}z` });
}

function destinations() {
  const groups = {
    Dimensions: starts.value?.map((at) => [plainId(at.dimension), () => change(chosen, { ...FOLLOWING, at })]),
    Zones: zones.value?.map((zone) => [zone.name, () => goToBox(zone)]),
    Edits: newestEdits.value
      ?.filter(({ box }) => box.length)
      .map((edit) => [`Edit ${edit.edit}: ${edit.what.slice(0, 40)}`, () => goToBox(edit)]),
  };
  const all = Object.entries(groups).filter(([, places]) => places?.length);
  function onchange({ target }) {
    const [, go] = all.flatMap(([, places]) => places)[target.selectedIndex - 1];
    target.selectedIndex = 0;
    go();
  }
  const group = ([label, places]) => h("optgroup", { key: label, label }, places.map(([name]) => h("option", { key: name }, name)));
  return h("select", { "aria-label": "Go to", onchange }, h("option", "Go to…"), all.map(group));
}

/** @param {Viewport | null} view */
export function goToForm(view) {
  const { y, dimension } = view ?? {};
  function onsubmit(event) {
    event.preventDefault();
    const { numbers, doubt } = coordinates(event.target.elements.at.value, [2, 3]);
    if (!numbers) return toast(doubt ?? "Give a place as X Z, or as X Y Z.", "bad");
    const [x, z] = [numbers[0], numbers.at(-1)].map((number) => within(-BORDER, number + 0.5, BORDER));
    change(chosen, { at: { x, y: numbers.length === 3 ? numbers[1] : y, z, dimension }, marked: null });
  }
  const field = { name: "at", "aria-label": "Coordinates", placeholder: "x z", required: "", autocomplete: "off" };
  return h("form.row.going", { onsubmit }, destinations(), h("input", field), h("button", "Go"));
}
