// The first page: what waits for the owner, beside what goes on in the game.

import { askList, waitingAsks } from "./asks.js";
import { h } from "./dom.js";
import { status } from "./feeds.js";
import { silentServers } from "./fleet.js";
import { linkState, problems } from "./health.js";
import { EVENTS, eventLog, replies } from "./live.js";
import { mapFeeds, mapPanel, world } from "./map.js";
import { proposalNews } from "./proposals.js";
import { outdateTerrain, shownTime } from "./terrain.js";
import { card, count } from "./widgets.js";

const tile = (label, value, detail, href, tone) =>
  h(
    "a.card.tile",
    { href },
    h("span", label),
    h("strong", { class: tone }, value ?? "–"),
    h("small", detail),
  );

function tiles() {
  const now = status.error ? undefined : status.value;
  const [state, tone] = linkState();
  const online = world.error ? undefined : world.value?.online;
  const receivers = Object.values(now?.receivers ?? {});
  const total = (field) => receivers.reduce((sum, receiver) => sum + receiver[field], 0);
  const faults = now && problems(now);
  return h(
    "div.tiles",
    tile(
      "Game link",
      state,
      now && `${now.link} link${now.simulated ? ", simulated" : ""}`,
      "#/health",
      tone,
    ),
    now?.vantage === "client"
      ? tile("Players online", null, "A game client sees only those near it", "#/map")
      : tile("Players online", online?.length, online?.map(({ name }) => name).join(", "), "#/map"),
    tile(
      "Webhooks waiting",
      now && total("backlog"),
      now && (receivers.length ? count(total("deadLetters"), "dead letter") : "No receiver is set up"),
      "#/deliveries",
    ),
    status.error
      ? tile("Problems", "Unknown", status.error.message, "#/health", "bad")
      : tile("Problems", faults?.length, faults && (faults[0]?.[0] ?? "All is well"), "#/health", faults?.length && "bad"),
  );
}

/** @type {import("./shell.js").View} */
export const overview = {
  title: "Overview",
  about: "What your agents ask of you, and what goes on in the game.",
  icon: "M4 4h7v9H4zM15 4h5v5h-5zM15 13h5v7h-5zM4 17h7v3H4z",
  feeds: [...askList.feeds, ...mapFeeds, EVENTS.Chat, replies],
  isSteady: true,
  alerts: waitingAsks,
  enter() {
    askList.enter();
    outdateTerrain();
    shownTime.at = null; // its map is of now
  },
  render: () => [
    tiles(),
    h(
      "div.split",
      h("div.stack", askList.render(), silentServers(), proposalNews()),
      h(
        "div.stack.glance",
        card("Map", h("a", { href: "#/map" }, "Open the map"), mapPanel(92)),
        card(
          "Chat",
          h("a", { href: "#/live" }, "All events"),
          eventLog("Chat"),
        ),
      ),
    ),
  ],
};
