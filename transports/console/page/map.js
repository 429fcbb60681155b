// The terrain, players, and the entities round one of them, from above. North is up.

import { h } from "./dom.js";
import { Feed, change, refresh } from "./feeds.js";
import { gestures } from "./gestures.js";
import { linkTrouble } from "./health.js";
import { KINDS, MAX_MARKERS, kindOf, mobMarkers, playerMarkers, position, typeOf } from "./markers.js";
import { episodeLayer, forgetReport, pastCard, record, timeSlider } from "./past.js";
import { BORDER, FARTHEST, FOLLOWING, NEAREST, chosen, goToForm, markLayer, starts, within } from "./places.js";
import { newestEdits, outdateTerrain, shownTime, terrain, terrainCaption, terrainGaps, terrainLayer, terrainTrouble } from "./terrain.js";
import { button, card, count, empty, loaded, plainId, segments, select } from "./widgets.js";
import { claims, zoneCard, zoneDrawing, zoneLayer, zones } from "./zones.js";

/** @import { Viewport } from "./terrain.js" */

const EDGE = 18; // room round the ring, in the drawing's units

export const world = new Feed(async (read) => {
  const now = await read("status");
  world.every = now.link === "rcon" ? 10_000 : 2000; // there, one look costs the game many commands
  const trouble = linkTrouble(now);
  if (trouble) throw new Error(trouble.join(" ").replaceAll("`", ""));
  const state = await read("state", { sky: false });
  // A game client knows only its own player, and the others as entities in its sight.
  const me = "x" in state && { name: "You", ...state, dimension: state.dimension?.match(/([\w.-]+:[\w./-]+)]?$/)?.[1] };
  const online = me ? [me] : (state.playerList ?? []);
  const centre = online.filter(isPlaced).find(({ name }) => name === chosen.player) ?? online.find(isPlaced);
  const seen = { online, centre, radius: chosen.radius, entities: [] };
  if (!centre) return seen;
  chosen.last = { x: centre.x, y: centre.y, z: centre.z, dimension: centre.dimension };
  if (!now.capabilities.includes("entities")) return { ...seen, note: "This link cannot list entities." };
  const near = centre === online[0] ? null : centre.name;
  const reply = await read("entities", { radius: seen.radius, near }).catch((error) => {
    if (error.code === "unreachable") throw error;
    return { note: error.message };
  });
  const entities = (reply.entities ?? []).filter(isPlaced);
  const tooMany = `Of ${entities.length} entities, the ${MAX_MARKERS} that are hostile or nearest are drawn.`;
  return { ...seen, entities, note: reply.note ?? (entities.length > MAX_MARKERS ? tooMany : undefined) };
});

export const mapFeeds = [world, starts, newestEdits, terrain, zones, claims];

/** What there is to draw, if anything. The terrain needs only the world's files, and no game. */
function sight() {
  const hasFailed = world.error && world.error.code !== "unreachable";
  const seen = hasFailed ? { online: [], entities: [], trouble: world.error?.message } : world.value;
  return seen && (seen.centre || starts.value) ? seen : null;
}

/** Those in the player list, with the way that they face, and those known only as entities. */
function playersOf({ online, entities }, dimension) {
  const sighted = entities.filter((entity) => kindOf(entity) === "player" && entity.name);
  const listed = online.filter((player) => isPlaced(player) && (player.dimension ?? dimension) === dimension);
  return [...new Map([...sighted, ...listed].map((player) => [player.name, player])).values()].map((player) => ({
    ...sighted.find(({ name }) => name === player.name),
    ...player,
  }));
}

const isPlaced = ({ x, z }) => Number.isFinite(x) && Number.isFinite(z);
const flat = ({ x, z }) => `x ${Math.floor(x)}, z ${Math.floor(z)}`;

/** @returns {Viewport} */
function viewOf({ centre }, { at, span }, reach) {
  const { x, y = 64, z, dimension = "minecraft:overworld" } = at ?? centre ?? chosen.last ?? starts.value[0];
  span ??= chosen.radius;
  const { clientWidth, clientHeight } = document.querySelector(".map") ?? {};
  const [width, height] = [clientWidth || 300, clientHeight || 300];
  const pixel = (2 * span * (1 + EDGE / reach)) / Math.min(width, height);
  const [across, down] = [(width * pixel) / 2, (height * pixel) / 2];
  return { x, y, z, dimension, span, pixel, across, down, isPanned: Boolean(at) };
}

/** `reach` is the radius in the drawing's units; the smaller it is, the larger the markers look. */
function chart(seen, view, reach) {
  const { centre, radius, entities } = seen;
  const scale = reach / view.span;
  const pointOf = ({ x, z }) => [(x - view.x) * scale, (z - view.z) * scale];
  const edge = reach + EDGE;
  const middle = centre && !view.isPanned ? centre.name : flat(view);
  const label = `Map of ${Math.round(view.span)} blocks round ${middle}`;
  return h(
    "svg.chart",
    { viewBox: `${-edge} ${-edge} ${2 * edge} ${2 * edge}`, role: "img", "aria-label": label },
    terrainLayer(view, scale),
    view.span <= 128 && h("path.chunks", { d: chunkLines(view, scale) }),
    zoneLayer(view, scale),
    episodeLayer(view, scale),
    markLayer(view, scale),
    centre && h("circle.range", { r: radius * scale, transform: `translate(${pointOf(centre)})` }),
    h("text.compass", { y: -reach - 5 }, "N"),
    shownTime.at === null && [
      mobMarkers(entities, centre, pointOf),
      playerMarkers(playersOf(seen, view.dimension), pointOf),
    ],
  );
}

/** @param {Viewport} view */
function chunkLines({ x, z, across, down }, scale) {
  const span = 16 * Math.ceil(Math.max(across, down) / 16 + 1);
  const lines = [];
  for (let step = -span; step <= span; step += 16) {
    lines.push(`M${(step - (x % 16)) * scale} ${-span * scale}v${2 * span * scale}`);
    lines.push(`M${-span * scale} ${(step - (z % 16)) * scale}h${2 * span * scale}`);
  }
  return lines.join("");
}

const mapReach = () => (innerWidth < 700 ? 150 : 230);

function pan(right, down) {
  const view = shownView();
  if (!view) return;
  const { x, y, z, dimension, pixel } = view;
  const moved = (from, pixels) => within(-BORDER, from + pixels * pixel, BORDER);
  change(chosen, { at: { x: moved(x, right), y, z: moved(z, down), dimension } });
}

function zoom(factor, right = 0, down = 0) {
  const before = chosen.span ?? chosen.radius;
  const span = within(NEAREST, before / factor, FARTHEST);
  change(chosen, { span });
  if (right || down) pan(right * (before / span - 1), down * (before / span - 1));
}

function blockAt({ currentTarget, clientX, clientY }) {
  const { left, top, width, height } = currentTarget.getBoundingClientRect();
  const { x, z, dimension, pixel } = viewOf(sight(), chosen, mapReach());
  const moved = (middle, pixels) => Math.floor(middle + pixels * pixel);
  return { x: moved(x, clientX - left - width / 2), z: moved(z, clientY - top - height / 2), dimension };
}

const shownView = () => sight() && viewOf(sight(), chosen, mapReach());

const blank = ({ online }) =>
  online.length
    ? empty("No positions", "This link does not say where players are.")
    : empty("Nobody is online", "The map follows a player.");

function drawing(seen, reach, isMovable) {
  const view = viewOf(seen, isMovable ? chosen : FOLLOWING, reach);
  const isAway = seen.centre && seen.centre.dimension !== view.dimension; // they left while it was panned
  const drawn = chart(isAway ? { ...seen, centre: undefined, entities: [] } : seen, view, reach);
  const where = `${plainId(view.dimension)} · ${view.isPanned || !seen.centre ? flat(view) : position(view)}`;
  const nobody = seen.online.length ? "This link does not say where players are." : "Nobody is online.";
  const notes = [!seen.centre && (seen.trouble ?? nobody), seen.note, terrainTrouble()].filter(Boolean);
  const caption = terrainCaption();
  return [
    drawn,
    h("p.where", where, caption && [" · ", caption]),
    notes.length > 0 && h("p.note", { role: "status" }, notes.join(" ")),
  ];
}

const movable = {
  role: "application",
  "aria-label": "Map. Arrow keys move it, and + and - zoom.",
  ...gestures(pan, zoom),
};

export const mapPanel = (reach, isMovable = false) =>
  h(
    "div.map",
    isMovable ? { ...movable, ...(shownView() && zoneDrawing(blockAt)) } : {},
    sight() ? drawing(sight(), reach, isMovable) : loaded(world, blank),
  );

function census({ centre, entities, note }) {
  if (!centre) return empty("Nothing to count", "Entities are listed round a player.");
  const groups = Map.groupBy(entities, typeOf);
  const sorted = [...groups].sort(([, some], [, others]) => others.length - some.length);
  if (!sorted.length) return note ? empty("It could not look", note) : empty("Nothing nearby");
  const row = ([type, all]) =>
    h("li", { key: type }, h("i.swatch", { class: kindOf(all[0]) }), type, h("b", all.length));
  return h("ul.census", sorted.map(row));
}

function controls() {
  const choose = (fields) => {
    change(chosen, { ...fields, ...FOLLOWING });
    refresh(world);
  };
  const names = (world.value?.online ?? []).map(({ name }) => [name, name]);
  return [
    names.length > 0 && select("Centre on", names, world.value.centre?.name, (player) => choose({ player })),
    segments("Radius in blocks", [16, 32, 64, 128], chosen.radius, (radius) => choose({ radius })),
    h(
      "div.segments",
      { role: "group", "aria-label": "Zoom" },
      h("button", { type: "button", "aria-label": "Zoom out", onclick: () => zoom(0.5) }, "−"),
      h("button", { type: "button", "aria-label": "Zoom in", onclick: () => zoom(2) }, "+"),
    ),
    button("Recentre", () => change(chosen, FOLLOWING), { off: !chosen.at && !chosen.span }),
  ];
}

const legend = () =>
  h(
    "ul.legend.row",
    Object.entries(KINDS).map(([kind, name]) => h("li", h("i.swatch", { class: kind }), name)),
    h("li", h("i.swatch.unknown"), "Unknown terrain"),
    h("li", `The grid is chunks; the ring is ${count(chosen.radius, "block")} away.`),
    sight() && terrainGaps().map((reason) => h("li.gap", { key: reason }, reason)),
  );

/** @type {import("./shell.js").View} */
export const map = {
  title: "Map",
  about: "The terrain, zones, claims, players, and the entities near one. Drag to move, and scroll or pinch to zoom.",
  icon: "M3 6l6-2 6 2 6-2v14l-6 2-6-2-6 2zM9 4v14M15 6v14",
  feeds: [...mapFeeds, record],
  isSteady: true,
  enter() {
    outdateTerrain();
    forgetReport();
  },
  render: () =>
    h(
      "div.split.wide.tall",
      card("From above", controls(), goToForm(shownView()), mapPanel(mapReach(), true), timeSlider(), legend()),
      h(
        "div.stack",
        pastCard(shownView()),
        zoneCard(shownView()?.dimension),
        card("Nearby", null, world.error ? empty("Not known") : loaded(world, census)),
      ),
    ),
};
