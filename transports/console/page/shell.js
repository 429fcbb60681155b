// What surrounds a view: the navigation, or the bare frame of a single ask and of the signed-out page.

import { toast } from "./actions.js";
import { signOut } from "./api.js";
import { find, h } from "./dom.js";
import { isUnreachable, status } from "./feeds.js";
import { serverChoice } from "./fleet.js";
import { linkState } from "./health.js";
import { badge, button, notice } from "./widgets.js";

/**
 * @typedef {object} View
 * @property {string} title
 * @property {string} [about]
 * @property {string} [icon] an SVG path
 * @property {import("./feeds.js").Feed[]} feeds kept fresh while it is shown
 * @property {() => unknown} render
 * @property {() => void} [enter]
 * @property {() => number} [alerts] for its link in the navigation
 * @property {() => string | false} [heldBy] why its list holds still
 * @property {boolean} [isSteady] news moves none of its controls
 * @property {boolean} [isUnlisted]
 */

const brand = () =>
  h("a.brand", { href: "/" }, h("img", { src: "/page/icon.svg", alt: "" }), "Minecraft Toolkit");
const simulated = () => status.value?.simulated && badge("Simulated world", "info");
const main = (...content) => h("main", { tabindex: -1 }, content);

const away = () =>
  isUnreachable() &&
  h(
    "p.toast.bad.away",
    { role: "alert" },
    h("b", "The daemon does not answer. "),
    "This is how things last stood. If it has stopped, start it with ",
    h("code", "toolkit serve"),
    ".",
  );

const held = (reason) => reason && h("p.held", { role: "status" }, `This list holds still while ${reason}.`);

const leave = () => signOut().catch((error) => toast(`${error.message} You are still signed in.`, "bad"));

/** @param {[string, View]} entry */
function link([name, view], current) {
  const alerts = view.alerts?.() ?? 0;
  return h(
    "a",
    { href: `#/${name}`, "aria-current": view === current ? "page" : null },
    h("svg", { viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d: view.icon })),
    h("span", view.title),
    alerts > 0 && h("b", alerts > 99 ? "99+" : alerts),
  );
}

/** @type {(views: Record<string, View>, view: View, content: unknown, heldBy: unknown) => object} */
export const fullFrame = (views, view, content, heldBy) =>
  h(
    "div.full",
    { key: "full", class: isUnreachable() && "stale" },
    button("Skip to the content", () => find("main").focus(), { class: "skip" }),
    h(
      "aside",
      brand(),
      h(
        "nav",
        Object.entries(views).map((entry) => (!entry[1].isUnlisted || entry[1] === view) && link(entry, view)),
      ),
      button("Sign out", leave, { class: "quiet" }),
    ),
    main(
      h(
        "header",
        h("div", h("h1", view.title), h("p.muted", view.about)),
        h("div.row", serverChoice() ?? h("bdi.server", status.value?.server), simulated(), badge(...linkState())),
      ),
      h("div.stack", { key: view.title }, content),
    ),
    away(),
    held(heldBy),
  );

export const bareFrame = (title, content, footer, heldBy) =>
  h(
    "div.bare",
    { key: title },
    h("header.row", brand(), footer && h("div.row.state", simulated(), badge(...linkState()))),
    main(h("h1.offscreen", title), content, footer && h("p", h("a", { href: "/" }, footer))),
    away(),
    held(heldBy),
  );

const isPublic = ({ publicUrl }) => publicUrl && new URL(publicUrl).origin === location.origin;

export const signedOut = (askId, refusal, way) =>
  h(
    "section.card.gate",
    h("h2", askId ? "Sign in to see this ask" : "Sign in to the console"),
    refusal && notice("bad", refusal),
    way
      ? [
          h("p.muted", `Enter this ${way.where}. It gives a link that signs you in once.`),
          h("pre", [way.command, askId, isPublic(way) && "--public"].filter(Boolean).join(" ")),
        ]
      : h("p.muted", "The daemon does not answer. Start it with toolkit serve, and run toolkit console."),
  );
