// The players who may answer asks in the game.

import { act, dialog } from "./actions.js";
import { h } from "./dom.js";
import { Feed } from "./feeds.js";
import { button, card, loaded } from "./widgets.js";

export const approvers = new Feed((read) => read("approvers"), 5000);

async function onsubmit(event) {
  event.preventDefault();
  const form = event.target;
  const player = form.elements.player.value.trim();
  const effect = "They are shown agents' asks in the game, and can say yes or no in your place.";
  if (!(await dialog(`Make ${player} an approver?`, effect, "Make approver"))) return;
  if (await act("approver_add", { player }, approvers)) form.reset();
}

const row = ({ name, uuid }) =>
  h(
    "div.profile.row",
    { key: uuid },
    h("p", h("b", h("bdi", name)), " ", h("code.small", uuid)),
    button("Remove", () => act("approver_remove", { player: uuid }, approvers), { "aria-label": `Remove ${name}` }),
  );

export const approverCard = () =>
  card(
    "Approvers",
    h("span.muted.small", "Players who may answer asks in the game."),
    loaded(approvers, (all) => (all.length ? all.map(row) : h("p.profile", "There are none."))),
    h(
      "form.row",
      { onsubmit },
      h("label", { for: "approver" }, "Player"),
      h("input", { name: "player", id: "approver", required: "", maxlength: 64, autocomplete: "off", spellcheck: false }),
      h("button", "Add approver"),
    ),
  );
