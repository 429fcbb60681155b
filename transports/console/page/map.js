// Players and the entities round one of them, from above. North is up.

import { h } from "./dom.js";
import { Feed, change, refresh } from "./feeds.js";
import { card, count, empty, loaded, plainId, segments, select } from "./widgets.js";

const MAX_MARKERS = 1500;
const HOSTILE =
  /zombi|skeleton|creeper|spider|ender(man|mite|_dragon)|witch|slime|magma|blaze|ghast|phantom|pillager|vindicator|evoker|vex|ravager|drowned|husk|stray|bogged|breeze|guardian|shulker|silverfish|[hz]oglin|piglin|warden|wither|creaking/;
const KINDS = { player: "Players", hostile: "Hostile", creature: "Other mobs", thing: "Objects" };

const chosen = { player: null, radius: 32 };

export const world = new Feed(async (read) => {
  const { connected, frozen, capabilities, link } = await read("status");
  world.every = link === "rcon" ? 10_000 : 2000; // there, one look costs the game many commands
  if (!connected || frozen) throw new Error(`The game is ${frozen ? "not answering" : "not connected"}.`);
  const state = await read("state");
  const online = "x" in state ? [{ name: "You", ...state }] : (state.playerList ?? []);
  const centre = online.filter(isPlaced).find(({ name }) => name === chosen.player) ?? online.find(isPlaced);
  const seen = { online, centre, radius: chosen.radius, entities: [] };
  if (!centre) return seen;
  if (!capabilities.includes("entities")) return { ...seen, note: "This link cannot list entities." };
  const near = centre === online[0] ? null : centre.name;
  const reply = await read("entities", { radius: seen.radius, near }).catch((error) => ({
    note: error.message,
  }));
  return { ...seen, entities: (reply.entities ?? []).filter(isPlaced), note: reply.note };
});

const isPlaced = ({ x, z }) => Number.isFinite(x) && Number.isFinite(z);
const place = ({ x, y, z }) => [x, y, z].map(Math.floor).join(", ");

function kindOf({ type, health }) {
  if (type === "minecraft:player") return "player";
  return health === undefined ? "thing" : HOSTILE.test(type) ? "hostile" : "creature";
}

/** `reach` is the radius in the drawing's units; the smaller it is, the larger the markers look. */
function chart({ online, centre, radius, entities }, reach) {
  const scale = reach / radius;
  const at = ({ x, z }) => `translate(${(x - centre.x) * scale} ${(z - centre.z) * scale})`;
  const mobs = entities.filter((entity) => kindOf(entity) !== "player").slice(0, MAX_MARKERS);
  const players = online.filter((player) => isPlaced(player) && player.dimension === centre.dimension);
  const yaws = new Map([...players, ...entities].map(({ uuid, yaw }) => [uuid, yaw]));
  const edge = reach + 18;
  const label = `Map of ${radius} blocks round ${centre.name}`;
  return h(
    "svg.chart",
    { viewBox: `${-edge} ${-edge} ${2 * edge} ${2 * edge}`, role: "img", "aria-label": label },
    h("circle.range", { r: reach }),
    h("path.chunks", { d: chunkLines(centre, scale, 4 * radius) }),
    h("text.compass", { y: -reach - 5 }, "N"),
    mobs.map((mob) =>
      h(
        "rect",
        {
          key: mob.uuid,
          class: kindOf(mob),
          transform: at(mob),
          x: -3.5,
          y: -3.5,
          width: 7,
          height: 7,
          rx: 1.5,
        },
        h("title", `${mob.name ?? plainId(mob.type)} at ${place(mob)}`),
      ),
    ),
    players.map((player) => {
      const yaw = yaws.get(player.uuid); // 0 faces south
      const arrow = { d: "M0 9 7-7 0-3-7-7z", transform: `rotate(${yaw})` };
      const marker = Number.isFinite(yaw) ? h("path.player", arrow) : h("circle.player", { r: 5.5 });
      return h("g", { key: player.name, transform: at(player) }, marker, h("text", { y: -13 }, player.name));
    }),
  );
}

function chunkLines({ x, z }, scale, span) {
  const lines = [];
  for (let step = -span; step <= span; step += 16) {
    lines.push(`M${(step - (x % 16)) * scale} ${-span * scale}v${2 * span * scale}`);
    lines.push(`M${-span * scale} ${(step - (z % 16)) * scale}h${2 * span * scale}`);
  }
  return lines.join("");
}

export const mapPanel = (reach) =>
  h(
    "div.map",
    loaded(world, (seen) => {
      if (!seen.centre) {
        return seen.online.length
          ? empty("No positions", "This link does not say where players are.")
          : empty("Nobody is online", "The map follows a player.");
      }
      const where = `${plainId(seen.centre.dimension)} · ${place(seen.centre)}`;
      return [chart(seen, reach), h("p.where", where), seen.note && h("p.note", seen.note)];
    }),
  );

function census({ entities }) {
  const groups = Map.groupBy(entities, (entity) => entity.type);
  const sorted = [...groups].sort(([, some], [, others]) => others.length - some.length);
  if (!sorted.length) return empty("Nothing nearby");
  const row = ([type, all]) =>
    h("li", { key: type }, h("i.swatch", { class: kindOf(all[0]) }), plainId(type), h("b", all.length));
  return h("ul.census", sorted.map(row));
}

function controls() {
  const choose = (fields) => {
    change(chosen, fields);
    refresh(world);
  };
  const names = (world.value?.online ?? []).map(({ name }) => [name, name]);
  return [
    names.length > 0 && select("Centre on", names, world.value.centre?.name, (player) => choose({ player })),
    segments("Radius in blocks", [16, 32, 64, 128], chosen.radius, (radius) => choose({ radius })),
  ];
}

const legend = () =>
  h(
    "ul.legend.row",
    Object.entries(KINDS).map(([kind, name]) => h("li", h("i.swatch", { class: kind }), name)),
    h("li", `The grid is chunks; the ring is ${count(chosen.radius, "block")} away.`),
  );

export const map = {
  title: "Map",
  about: "Players, and the entities round one of them, from above.",
  icon: "M3 6l6-2 6 2 6-2v14l-6 2-6-2-6 2zM9 4v14M15 6v14",
  feeds: [world],
  isSteady: true,
  render: () =>
    h(
      "div.split.wide.tall",
      card("From above", controls(), mapPanel(innerWidth < 700 ? 150 : 230), legend()),
      card("Nearby", null, world.error ? empty("Nothing to count") : loaded(world, census)),
    ),
};
