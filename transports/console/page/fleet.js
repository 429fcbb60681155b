// The servers of a fleet: the choice between them, and which cannot be asked.

import { showServer, shownServer, survey } from "./api.js";
import { Feed } from "./feeds.js";
import { count, select, trouble } from "./widgets.js";

let isAlone = false;

/** None, where the daemon is in no fleet. It is then not asked again. */
export async function servers() {
  const found = isAlone ? [] : await survey();
  isAlone = !found.length;
  return found;
}

export const fleet = new Feed(servers);

export const asksEverywhere = () =>
  fleet.value?.length ? fleet.value.reduce((sum, { approvals }) => sum + (approvals?.asks.length ?? 0), 0) : undefined;

export const silentServers = () =>
  (fleet.value ?? []).filter(({ error }) => error).map(({ name, error }) => trouble([`The asks of ${name} are not known.`, error]));

export function serverChoice() {
  if (!fleet.value || !(fleet.value.length || shownServer)) return null;
  const options = fleet.value.map(({ server, name, approvals }) => {
    const state = approvals ? approvals.asks.length && count(approvals.asks.length, "ask") : "down";
    return [server, state ? `${name} (${state})` : name];
  });
  // It must always say what is shown, and offer the way back.
  const lacks = (wanted) => !options.some(([server]) => server === wanted);
  if (lacks("")) options.push(["", "This server"]);
  if (lacks(shownServer)) options.push([shownServer, `${shownServer} (down)`]);
  return select("Server", options, shownServer, showServer);
}
