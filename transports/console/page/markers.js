// The players and entities on the map.

import { h } from "./dom.js";
import { plainId } from "./widgets.js";

export const MAX_MARKERS = 1500;
export const KINDS = { player: "Players", hostile: "Hostile", creature: "Other mobs", thing: "Objects" };
const HOSTILE =
  /zombi|skeleton|creeper|spider|ender(man|mite|_dragon)|witch|slime|magma|blaze|ghast|phantom|pillager|vindicator|evoker|vex|ravager|drowned|husk|stray|bogged|breeze|guardian|shulker|silverfish|[hz]oglin|piglin|warden|wither|creaking/;
const [LETTER, LINE] = [7.5, 13]; // the room that a name takes, in the drawing's units

export const position = ({ x, y, z }) => [x, y, z].map(Math.floor).join(", ");

/** Over RCON a mob with a name of its own may have no type. */
export const typeOf = ({ type, name }) => (type ? plainId(type) : name ? `“${name}”` : "unknown kind");

export function kindOf({ type, health }) {
  if (type === "minecraft:player") return "player";
  return health === undefined ? "thing" : HOSTILE.test(type) ? "hostile" : "creature";
}

/** Where there are too many, the hostile and the near are kept. They are drawn last, and so on top. */
export function mobMarkers(entities, centre, pointOf) {
  const rank = (mob) => Math.hypot(mob.x - centre.x, mob.z - centre.z) + (kindOf(mob) === "hostile" ? 0 : 1e6);
  const ranked = entities.filter((entity) => kindOf(entity) !== "player").map((mob) => [rank(mob), mob]);
  const kept = ranked.sort(([one], [other]) => other - one).slice(-MAX_MARKERS);
  return kept.map(([, mob]) => {
    const [x, y] = pointOf(mob).map((middle) => middle - 3.5);
    const title = h("title", `${mob.name ?? typeOf(mob)} at ${position(mob)}`);
    return h("rect", { key: mob.uuid, class: kindOf(mob), x, y, width: 7, height: 7, rx: 1.5 }, title);
  });
}

/** A name that would cover another moves up until it is clear. */
export function playerMarkers(players, pointOf) {
  const labels = [];
  const covers = (one) => (other) =>
    Math.abs(one.x - other.x) < one.half + other.half && Math.abs(one.y - other.y) < LINE;
  const southFirst = players.toSorted((one, other) => other.z - one.z);
  const drawn = southFirst.map((player) => {
    const [x, y] = pointOf(player);
    const label = { name: player.name, x, y: y - LINE, half: (player.name.length * LETTER) / 2 + 2 };
    for (let other; (other = labels.find(covers(label))); ) label.y = other.y - LINE - 0.1;
    labels.push(label);
    const arrow = { d: "M0 9 7-7 0-3-7-7z", transform: `rotate(${player.yaw})` }; // a yaw of 0 faces south
    const marker = Number.isFinite(player.yaw) ? h("path.player", arrow) : h("circle.player", { r: 5.5 });
    return h("g", { key: player.name, transform: `translate(${x} ${y})` }, marker, h("title", player.name));
  });
  return [drawn, labels.map(({ name, x, y }) => h("text.name", { key: name, x, y }, name))];
}
