// The game link, the transports and the plugins.

import { h } from "./dom.js";
import { isUnreachable, status } from "./feeds.js";
import { badge, card, duration, loaded, notice, table, trouble } from "./widgets.js";

export function linkState() {
  if (isUnreachable()) return ["Daemon away", "bad"];
  if (!status.value || status.error) return ["Unknown", null];
  const { connected, frozen } = status.value;
  return !connected ? ["Disconnected", "bad"] : frozen ? ["Frozen", "warn"] : ["Connected", "good"];
}

/** Why the game cannot be asked anything, as `[what, why]`. */
export function linkTrouble({ connected, frozen, lastError, stalledSeconds }) {
  if (!connected) return ["The game is not connected.", lastError ?? "`toolkit doctor` checks each hop."];
  return frozen ? ["The game is frozen.", `It has not answered for ${duration(stalledSeconds)}.`] : null;
}

/** What keeps a command receiver from answering players, each as `[what, why]`. */
export const runProblems = ({ receivers }) =>
  Object.entries(receivers)
    .filter(([, { runs }]) => runs)
    .flatMap(([name, { runs, lastError }]) => {
      if (runs.problem) return [[`${name} cannot start runs.`, runs.problem]];
      if (runs.inADay >= runs.dailyRuns)
        return [[`${name} has made all its runs for the day.`, "Raise `daily_runs` in toolkit.toml."]];
      return lastError ? [[`The last request to ${name} went wrong.`, lastError]] : [];
    });

/** Why chat may be missing. */
export const chatTrouble = (now) =>
  (!now.connected && linkTrouble(now)) ||
  (now.rcon?.logError && ["The server's log cannot be read.", now.rcon.logError]) ||
  ((now.deaf ?? now.rcon?.chatError) && ["Chat is not heard.", now.deaf ?? now.rcon.chatError]);

const HOW_TO_MEND = "Mend that, and retry under Deliveries. `toolkit doctor` tries the receiver.";

export const receiverProblems = ({ receivers }) =>
  Object.entries(receivers).flatMap(([name, { served, advice, lastError, runs, patternError, filterWarning, overRate }]) =>
    [
      !served && [`Nothing delivers to ${name}.`, advice],
      served && !runs && lastError && [`The last webhook to ${name} failed.`, `${lastError}. ${HOW_TO_MEND}`],
      patternError && [`The pattern of ${name} does not work.`, patternError],
      filterWarning && [`${name} may miss events.`, filterWarning],
      overRate?.length && [
        `Chat to ${name} was dropped in the last hour.`,
        `${overRate.join(", ")} wrote more in a minute than \`sender_rate\` allows.`,
      ],
    ].filter(Boolean),
  );

/** Each as `[what, why]`. */
export function problems(now) {
  const stopped = Object.entries(now.transports).filter(([, { state }]) => state === "restarting");
  return [
    linkTrouble(now),
    now.connected && chatTrouble(now),
    now.journalError && ["The journal cannot be written.", now.journalError],
    ...stopped.map(([name, { lastError }]) => [`The transport ${name} crashed.`, lastError]),
    now.transports.fleet?.connected === false && ["This server is cut off from its fleet.", now.transports.fleet.lastError],
    now.settings?.problem && ["The settings are not all in force.", now.settings.problem],
    now.settings?.needRestart?.length && ["Some settings need a restart.", now.settings.needRestart.join(", ")],
    ...receiverProblems(now),
    ...runProblems(now),
    ...Object.entries(now.failedPlugins).map(([name, why]) => [`The plugin ${name} failed to load.`, why]),
  ].filter(Boolean);
}

const facts = (pairs) =>
  h(
    "dl.facts",
    Object.entries(pairs).map(([name, value]) => Boolean(value) && h("div", h("dt", name), h("dd", value))),
  );

const transportRow = ([name, { state, address, clients, restarts }]) => [
  name,
  h("b", name),
  isUnreachable() ? badge("unknown") : badge(state, { running: "good", restarting: "bad" }[state]),
  address ? h("code", address) : "–",
  clients ?? "–",
  restarts,
];

const show = (now) => [
  now.simulated &&
    notice("info", h("b", "This is the simulator. "), "No real Minecraft server is connected."),
  now.api.noAuth && notice("warn", h("b", "--no-auth is on. "), "Any local program can run game commands."),
  problems(now).map(trouble),
  h(
    "div.split",
    card(
      "Game link",
      badge(...linkState()),
      facts({
        Server: now.server,
        Link: `${now.link}, ${now.vantage} vantage`,
        Minecraft: now.hello?.minecraft,
        Mod: now.hello?.mod && `${now.hello.mod} ${now.hello.version}`,
        Capabilities:
          now.capabilities &&
          h(
            "div.row",
            now.capabilities.map((name) => badge(name)),
          ),
      }),
    ),
    card(
      "Daemon",
      null,
      facts({
        Version: now.version,
        "Up for": !isUnreachable() && duration(now.uptimeSeconds),
        "Events kept": now.events.buffered.toLocaleString("en"),
        "Last event": `number ${now.events.lastSeq}`,
      }),
    ),
  ),
  card(
    "Transports",
    null,
    table(
      ["Name", "State", "Address", "Clients", "Restarts"],
      Object.entries(now.transports).map(transportRow),
    ),
  ),
];

/** @type {import("./shell.js").View} */
export const health = {
  title: "Health",
  about: "The link to the game, and the daemon's own parts.",
  icon: "M3 12h4l3-7 4 14 3-7h4",
  feeds: [],
  alerts: () => status.value && problems(status.value).length,
  render: () => loaded(status, show),
};
