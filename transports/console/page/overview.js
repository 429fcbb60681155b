// The first page: what waits for the owner, beside what goes on in the game.

import { approvals, askList } from "./asks.js";
import { h } from "./dom.js";
import { status } from "./feeds.js";
import { linkState, problems } from "./health.js";
import { eventLog, events } from "./live.js";
import { mapPanel, world } from "./map.js";
import { terrain } from "./terrain.js";
import { card, count } from "./widgets.js";
import { zones } from "./zones.js";

const tile = (label, value, detail, href, tone) =>
  h(
    "a.card.tile",
    { href },
    h("span", label),
    h("strong", { class: tone }, value ?? "–"),
    h("small", detail),
  );

function tiles() {
  const now = status.value;
  const [state, tone] = linkState();
  const online = world.error ? undefined : world.value?.online;
  const receivers = Object.values(now?.receivers ?? {});
  const total = (field) => receivers.reduce((sum, receiver) => sum + receiver[field], 0);
  const faults = now && problems(now).length;
  return h(
    "div.tiles",
    tile(
      "Game link",
      state,
      now && `${now.link} link${now.simulated ? ", simulated" : ""}`,
      "#/health",
      tone,
    ),
    tile("Players online", online?.length, online?.map(({ name }) => name).join(", "), "#/map"),
    tile(
      "Webhooks waiting",
      now && total("backlog"),
      now && (receivers.length ? count(total("deadLetters"), "dead letter") : "No receiver is set up"),
      "#/deliveries",
    ),
    tile(
      "Problems",
      faults,
      now && (faults ? "See Health" : "All is well"),
      "#/health",
      faults ? "bad" : null,
    ),
  );
}

export const overview = {
  title: "Overview",
  about: "What your agents ask of you, and what goes on in the game.",
  icon: "M4 4h7v9H4zM15 4h5v5h-5zM15 13h5v7h-5zM4 17h7v3H4z",
  feeds: [...askList.feeds, world, terrain, zones, events],
  isSteady: true,
  enter: askList.enter,
  alerts: () => approvals.value?.asks.length,
  render: () => [
    tiles(),
    h(
      "div.split",
      h("div.stack", askList.render()),
      h(
        "div.stack.glance",
        card("Map", h("a", { href: "#/map" }, "Open the map"), mapPanel(92)),
        card(
          "Chat",
          h("a", { href: "#/live" }, "All events"),
          eventLog((event) => event.category === "chat"),
        ),
      ),
    ),
  ],
};
