// The keys of the services that plugins call. One goes in here, and is never shown again.

import { act, dialog, toast } from "./actions.js";
import { h } from "./dom.js";
import { Feed } from "./feeds.js";
import { badge, button, card, empty, loaded } from "./widgets.js";

const wanted = new Feed((read) => read("service_keys"), 5000);

async function forget(name) {
  if (await dialog(`Delete ${name}?`, "Calls to that service fail until you enter a key again.", "Delete"))
    await act("service_key_forget", { name }, wanted);
}

function keyCard({ name, address, stored, wanted: isWanted }) {
  const onsubmit = async (event) => {
    event.preventDefault();
    const form = event.target;
    if (!(await act("service_key_set", { name, secret: form.elements.secret.value }, wanted))) return;
    form.reset();
    toast(`${name} is stored. The service has not been asked whether it is right.`, "info");
  };
  const field = { name: "secret", id: `key-${name}`, type: "password", required: "", autocomplete: "off" };
  return card(
    name,
    stored ? badge("Stored", "good") : badge("Missing", "warn"),
    h(
      "div.profile.row",
      h("p", isWanted ? "It is sent only to " : "No plugin has used it since the daemon started. It is for ", h("code", address), "."),
      stored && button("Delete", () => forget(name), { class: "danger", "aria-label": `Delete ${name}` }),
    ),
    isWanted &&
      h("form.row", { onsubmit }, h("label", { for: field.id }, stored ? "New key" : "Key"), h("input", field), h("button", "Store")),
  );
}

const none = () => card("Keys", null, empty("No plugin has asked for a key", "One that is set in the daemon's variables is not listed."));

/** @type {import("./shell.js").View} */
export const keys = {
  title: "Keys",
  about: "Keys for the services that plugins call. No agent sees one.",
  icon: "M8 15a3 3 0 1 0 0-6 3 3 0 0 0 0 6zM11 12h10M17 12v3M21 12v3",
  isUnlisted: true,
  feeds: [wanted],
  render: () => loaded(wanted, (all) => (all.length ? all.map(keyCard) : none())),
};
