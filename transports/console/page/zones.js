// The owner's zones: drawn on the map, listed beside it, and added by dragging or by typing corners.

import { act, attempt, dialog } from "./actions.js";
import { find, h } from "./dom.js";
import { Feed, change } from "./feeds.js";
import { badge, button, card, count, empty, loaded, notice, place, segments } from "./widgets.js";

const [LOWEST, HIGHEST] = [-2032, 2031]; // the most that a world can span
const KINDS = {
  protect: "No agent or plugin changes a block there, whatever it was allowed.",
  free: "Every assistant builds and undoes there without asking, even over what players made.",
};

export const zones = new Feed((read) => read("zones"), 5000);
export const claims = new Feed((read) => read("claims"), 30_000);

const MAX_CLAIMS_DRAWN = 500;

// The form. While `isDrawing`, a drag on the map gives its corners, and `from` is where that began.
const BLANK = { name: "", corners: "", dimension: "", isDrawing: false, from: null, error: null };
/** @type {Omit<typeof BLANK, "from" | "error"> & { kind: string, from: number[] | null, error: string | null }} */
const draft = { ...BLANK, kind: "protect" };

/** Numbers as the game's F3 screen shows them, if there are as many as one of `counts`. */
export function coordinates(text, counts) {
  const split = (gap) => text.replaceAll("\u2212", "-").split(gap).filter(Boolean);
  const numbers = split(/[\s,/[\]]/).map((word) => Math.floor(Number(word)));
  const fewer = split(/[\s/[\]]|(?<!\d),|,(?!\d)/).length; // if "1,100" is one number
  if (fewer < numbers.length && counts.includes(fewer))
    return { doubt: "Is a comma there part of a number? Leave the commas out, and put spaces between the numbers." };
  return counts.includes(numbers.length) && numbers.every(Number.isFinite) ? { numbers } : {};
}

/** Six numbers, or four for all heights. */
function boxOf(corners) {
  const { numbers, doubt = "Give two corners as six numbers, or as X1 Z1 X2 Z2 for all heights." } = coordinates(corners, [4, 6]);
  const [x1, z1, x2, z2] = numbers ?? [];
  return { box: numbers?.length === 4 ? [x1, LOWEST, z1, x2, HIGHEST, z2] : numbers, doubt };
}

const shortName = (dimension) => dimension.replace("minecraft:", "");

const fullName = (dimension) => (dimension.includes(":") ? dimension : `minecraft:${dimension}`);

function asZone({ system, name, members, ...where }) {
  const title = `${name} (${system}). Members: ${members.join(", ") || "none"}.`;
  return { ...where, name, title, kind: "claim" };
}

/** @param {import("./terrain.js").Viewport} view */
export function zoneLayer(view, scale) {
  const { box } = boxOf(draft.corners);
  const drafted = box && { ...draft, box, dimension: fullName(draft.dimension || view.dimension), isDraft: true };
  const isInView = ({ dimension, box: [x1, , z1, x2, , z2] }) =>
    dimension === view.dimension &&
    x1 <= view.x + view.across &&
    x2 + 1 >= view.x - view.across &&
    z1 <= view.z + view.down &&
    z2 + 1 >= view.z - view.down;
  const claimed = (claims.value?.claims ?? []).filter(isInView).slice(0, MAX_CLAIMS_DRAWN).map(asZone);
  const all = [...claimed, ...(zones.value ?? []), drafted].filter((zone) => zone?.dimension === view.dimension);
  return h(
    "g.zones",
    all.map(({ name, kind, box: [x1, , z1, x2, , z2], isDraft, title }) => {
      // Cut to just beyond the view, so that a huge zone is drawn too, and its name is in sight.
      const span = (from, to, middle, reach) =>
        [Math.min(from, to), Math.max(from, to) + 1].map(
          (end) => Math.min(Math.max(end - middle, -reach - 1), reach + 1) * scale,
        );
      const [[west, east], [north, south]] = [span(x1, x2, view.x, view.across), span(z1, z2, view.z, view.down)];
      if (west === east || north === south) return null;
      return h(
        "g.zone",
        { key: isDraft ? "" : (title ?? name), class: isDraft ? `${kind} draft` : kind },
        h("path", { d: `M${west} ${north}H${east}V${south}H${west}z` }, title && h("title", title)),
        h("text", { x: (west + east) / 2, y: Math.min(north + 14 + scale, south - 2) }, name),
      );
    }),
  );
}

/** While a zone is being drawn, what takes the place of the map's drag. `blockAt(event)` is under a pointer. */
export function zoneDrawing(blockAt) {
  function stretch(event) {
    const { x, z, dimension } = blockAt(event);
    if (!draft.from) draft.dimension = shortName(dimension);
    const [fromX, fromZ] = (draft.from ??= [x, z]);
    const corners = [Math.min, Math.max].flatMap((end) => [end(fromX, x), end(fromZ, z)]);
    change(draft, { corners: corners.join(" ") });
  }
  return (
    draft.isDrawing && {
      class: "drawing",
      onpointerdown(event) {
        event.currentTarget.setPointerCapture(event.pointerId);
        stretch(event);
      },
      onpointermove: (event) => void (draft.from && stretch(event)),
      onpointerup() {
        change(draft, { isDrawing: false, from: null });
        find("#zone-name").focus({ preventScroll: true });
      },
      onpointercancel: () => change(draft, { from: null }),
    }
  );
}

async function add(shownDimension) {
  const { name, kind } = draft;
  const [{ box, doubt }, dimension] = [boxOf(draft.corners), draft.dimension.trim() || shownDimension];
  if (!box) return change(draft, { error: doubt });
  const effect = `${KINDS.free} It would span ${place({ box, dimension })}.`;
  if (kind === "free" && !(await dialog(`Set ${name} free?`, effect, "Set free"))) return;
  const { error } = await attempt("zone_add", { name, kind, box, dimension }, zones);
  change(draft, error ? { error: error.message } : BLANK);
}

async function remove({ name, kind }) {
  const effect = "Agents that may change blocks can then change them there too.";
  if (kind === "free" || (await dialog(`Stop protecting ${name}?`, effect, "Remove")))
    await act("zone_remove", { name }, zones);
}

const field = (name, label, props) =>
  h(
    "label",
    label,
    h("input", {
      id: `zone-${name}`,
      autocomplete: "off",
      spellcheck: false,
      ".value": draft[name],
      oninput: ({ target }) => change(draft, { [name]: target.value, error: null }),
      ...props,
    }),
  );

/** The map follows a player, who may leave its dimension while the owner types. */
function pin({ target }, dimension) {
  if (target.id !== "zone-dimension" && !draft.dimension) change(draft, { dimension: shortName(dimension) });
}

const form = (dimension, canDraw) =>
  h(
    "form.zoning",
    { onsubmit: (event) => (event.preventDefault(), add(dimension)), oninput: (event) => pin(event, dimension) },
    segments("Kind of zone", Object.keys(KINDS), draft.kind, (kind) => change(draft, { kind })),
    h("p.small", KINDS[draft.kind]),
    field("name", "Name", { required: "", maxlength: 64 }),
    field("corners", "Corners", { required: "", placeholder: "x1 z1 x2 z2" }),
    field("dimension", "Dimension", { placeholder: shortName(dimension) }),
    h(
      "div.row",
      button(draft.isDrawing ? "Now drag…" : "Draw", () => change(draft, { isDrawing: !draft.isDrawing }), {
        "aria-pressed": draft.isDrawing,
        off: !canDraw && !draft.isDrawing,
      }),
      h("button", "Add zone"),
    ),
    draft.error && notice("bad", draft.error),
  );

const item = (zone) =>
  h(
    "li",
    { key: zone.name },
    h("p", h("b", zone.name), " ", badge(zone.kind, zone.kind === "free" ? "warn" : "info")),
    button("Remove", () => remove(zone), { "aria-label": `Remove ${zone.name}` }),
    h("p.muted.small", place(zone)),
  );

const claimNotes = ({ claims: all, faults }) => [
  Object.entries(faults).map(([system, why]) =>
    notice("bad", `No agent changes blocks until the claims of ${system} can be read: ${why}.`),
  ),
  all.length > 0 && h("p.claims.muted.small", `The map also shows ${count(all.length, "claim")}, in dashes.`),
];

/** `dimension` is the one that the map shows, if it shows any. The list comes last, so it moves no field. */
export const zoneCard = (dimension) =>
  card(
    "Zones",
    null,
    form(dimension ?? "minecraft:overworld", Boolean(dimension)),
    loaded(zones, (all) => (all.length ? h("ul.zone-list", all.map(item)) : empty("No zones"))),
    claims.value && claimNotes(claims.value),
  );
