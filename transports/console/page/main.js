// Signs in, picks the view that the address names, and draws it.

import { endToast } from "./actions.js";
import { agents } from "./agents.js";
import { isSignedIn, signIn, wayIn, whyEnded } from "./api.js";
import { approvals, askPage, waitingAsks } from "./asks.js";
import { audit } from "./audit.js";
import { deliveries } from "./deliveries.js";
import { find, patch } from "./dom.js";
import { edits } from "./edits.js";
import { follow, redraw, status } from "./feeds.js";
import { fleet } from "./fleet.js";
import { health } from "./health.js";
import { keys } from "./keys.js";
import { live } from "./live.js";
import { map } from "./map.js";
import { overview } from "./overview.js";
import { guardedControl, watchNotices, watchPlace } from "./pointer.js";
import { proposals } from "./proposals.js";
import { runs } from "./runs.js";
import { bareFrame, fullFrame, signedOut } from "./shell.js";

const VIEWS = { overview, live, map, edits, agents, runs, deliveries, audit, health, keys };

const askId = location.pathname.match(/^\/asks\/(\w+)$/)?.[1];
const onlyAsk = askId && askPage(askId);

/** @type {import("./shell.js").View | undefined} */
let view; // undefined while signed out
let content;
let refusal;
let way;
let isHeld = false;

function show(shown, held) {
  [content, isHeld] = [shown, held];
  patch(find("#app"), frame());
}

/** News that would move the control under the pointer waits, and the page says so. */
function draw(byOwner = true) {
  const [hadFocus, before] = [document.activeElement, content];
  const control = view && before && guardedControl(byOwner, view.isSteady || onlyAsk);
  const [hasMoved, showNotice] = [control && watchPlace(control), watchNotices()];
  if (control && isHeld && !byOwner) show(before, true);
  else show(view?.render(), false);
  if (hasMoved && hasMoved()) show(before, true);
  else if (byOwner) showNotice();
  if (!hadFocus?.isConnected) find("main").focus({ preventScroll: true });
  const waiting = view && waitingAsks();
  document.title = `${waiting ? `(${waiting}) ` : ""}${view?.title ?? "Sign in"} · Minecraft Toolkit`;
}

function frame() {
  if (!view) return bareFrame("Sign in", signedOut(askId, refusal ?? whyEnded(), way));
  const heldBy = view.heldBy?.() || (isHeld && "the pointer is on one of its controls");
  return onlyAsk ? bareFrame(view.title, content, "Open the whole console", heldBy) : fullFrame(VIEWS, view, content, heldBy);
}

/** A browser has six connections for all its tabs, so a hidden one holds none: it only counts the asks. */
function listen() {
  follow(!view ? [] : document.hidden ? [approvals, fleet] : [status, approvals, fleet, proposals, ...view.feeds]);
}

async function route() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) {
    history.replaceState(null, "", location.pathname);
    refusal = await signIn(code).catch((error) => (isSignedIn() ? undefined : error.message));
  }
  if (!isSignedIn()) way = await wayIn();
  const name = location.hash.slice(2);
  view = isSignedIn() ? onlyAsk || (Object.hasOwn(VIEWS, name) ? VIEWS[name] : overview) : undefined;
  view?.enter?.();
  content = undefined;
  endToast();
  listen();
  draw();
  scrollTo(0, 0);
}

addEventListener("redraw", (event) => draw(/** @type {CustomEvent} */ (event).detail.byOwner));
addEventListener("pointerover", () => isHeld && redraw(false));
addEventListener("feedschange", listen);
addEventListener("hashchange", route);
addEventListener("storage", () => isSignedIn() === Boolean(view) || route());
document.addEventListener("visibilitychange", listen);
route();
