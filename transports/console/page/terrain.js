// The ground under the map, in square tiles that the daemon draws from the world's files.

import { h } from "./dom.js";
import { Feed, redraw } from "./feeds.js";
import { when } from "./widgets.js";

/**
 * The middle of the map, and how many blocks there are from it to the edges, and to a pixel.
 * @typedef {Record<"x" | "y" | "z" | "span" | "pixel" | "across" | "down", number>} Measures
 * @typedef {Measures & { dimension: string, isPanned: boolean }} Viewport
 */

const SIDE = 128; // blocks
const MAX_TILES = 120;
const STALE = 60_000;
const [RETRY, PATIENCE] = [5000, 300_000]; // for a game that could not save just then

/** `at` is the time that the terrain is of, or null for now. */
export const shownTime = { at: /** @type {number | null} */ (null) };

const tiles = new Map(); // the one that was fetched last comes last
let wanted = []; // those in view, nearest first
let fetching;
let outdatedAt = 0; // a tile that was asked for earlier is shown only until it has been read again

export const outdateTerrain = () => void (outdatedAt = Date.now());

/** The terrain follows each edit once that has ended. */
export const newestEdits = new Feed(async (read, before) => {
  const { edits } = await read("edits", { limit: 10 });
  const ended = (all) => JSON.stringify(all.filter(({ state }) => state !== "running"));
  if (before && ended(before) !== ended(edits)) outdateTerrain();
  return edits;
});

/** It fetches one tile at a time, and always the one that the view needs most. */
export const terrain = new Feed((read) => {
  terrain.every = wanted.length ? 2000 : 200;
  return (fetching ??= fetchTiles(read).finally(() => (fetching = undefined)));
});

async function fetchTiles(read) {
  const began = Date.now();
  const isMissing = ({ key }) => !tiles.has(key);
  const isDue = ({ key, params }) => {
    const tile = tiles.get(key);
    const lasts = tile.stale && began < outdatedAt + PATIENCE ? RETRY : STALE;
    return tile.scale < params.scale || tile.fetched < Math.max(outdatedAt, began - lasts);
  };
  for (let next; (next = wanted.find(isMissing) ?? wanted.find(isDue)); ) {
    const asked = { fetched: Date.now(), scale: next.params.scale };
    const { image, ...about } = await read("map_tile", next.params);
    const href = `data:${image.mediaType};base64,${image.data}`;
    tiles.delete(next.key);
    tiles.set(next.key, { ...about, ...asked, href });
    const unseen = [...tiles.keys()].find((key) => !wanted.some((tile) => tile.key === key));
    if (tiles.size > MAX_TILES) tiles.delete(unseen);
    terrain.error = undefined;
    redraw(false);
  }
  if (terrain.error && wanted.length) await read("map_tile", wanted[0].params); // is it over?
  return true;
}

/** @param {Viewport} view */
function tilesOf({ x, y, z, dimension, across, down }) {
  // From above, the Nether is all roof.
  const cut = dimension === "minecraft:the_nether" && y < 120 ? 4 * Math.floor(y / 4) + 5 : null;
  const scale = Math.min(across, down) > 100 ? 2 : 4;
  const asOf = shownTime.at === null ? null : new Date(shownTime.at).toISOString();
  const found = [];
  for (let north = SIDE * Math.floor((z - down) / SIDE); north < z + down; north += SIDE) {
    for (let west = SIDE * Math.floor((x - across) / SIDE); west < x + across; west += SIDE) {
      const params = { x: west, z: north, dimension, cut, scale, as_of: asOf };
      const distance = Math.hypot(west + SIDE / 2 - x, north + SIDE / 2 - z);
      found.push({ key: [dimension, cut, west, north, asOf].join(), params, distance });
    }
  }
  return found.sort((one, other) => one.distance - other.distance).slice(0, MAX_TILES);
}

/** What cannot be read now is not shown. While the daemon is away, the whole page says that it is old. */
const hasFailed = () => terrain.error && terrain.error.code !== "unreachable";
const shown = () => (hasFailed() ? [] : wanted.filter(({ key }) => tiles.has(key)));

/** @param {Viewport} view Drawing it is what asks for its tiles. */
export function terrainLayer(view, scale) {
  wanted = tilesOf(view);
  const tile = ({ key, params: { x, z } }) =>
    h("image", { key, href: tiles.get(key).href, x, y: z, width: SIDE, height: SIDE });
  return h("g.terrain", { transform: `scale(${scale}) translate(${-view.x} ${-view.z})` }, shown().map(tile));
}

export const terrainTrouble = () => hasFailed() && `No terrain. ${terrain.error?.message}`;

export function terrainCaption() {
  if (hasFailed()) return null;
  const all = shown().map(({ key }) => tiles.get(key)).filter(({ fetched }) => fetched >= outdatedAt);
  if (all.length < wanted.length) return `Terrain: ${all.length} of ${wanted.length} parts so far`;
  const times = all.map(({ asOf }) => asOf);
  if (all.every(({ known }) => !known)) return "None of this terrain can be read from the files";
  const { cut } = wanted[0].params;
  const oldest = shownTime.at ?? Math.min(...times);
  const age = oldest ? [shownTime.at ? " as it was at " : " as saved at ", when(oldest)] : " as last saved";
  return [cut === null ? "Terrain" : `Terrain up to y ${cut}`, age];
}

/** Why parts of what is in view are striped, or may be old. */
export function terrainGaps() {
  const gaps = ({ reasons, stale }) => [...reasons.map((reason) => `A striped chunk: ${reason}`), stale];
  return [...new Set(shown().flatMap(({ key }) => gaps(tiles.get(key))))].filter(Boolean);
}
