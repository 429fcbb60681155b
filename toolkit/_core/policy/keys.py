"""The approval keys that are neither an operation nor a command. A yes to an ask for one is for one call."""

from toolkit._base.effect import Effect
from toolkit._interfaces.operation import Key
from toolkit._minecraft.classifier import PREFIX

SEEING = "see:"  # these need a yes although they only read, so an observer may ask for them too
ONCE = "once:"  # an operation's key that starts so is asked about every time, and takes no standing yes

UNKNOWN_PLACE = "blocks-anywhere"
NO_UNDO = "no-undo"
REMOVE_ITEMS = "remove-items"
SEE_OTHERS = "see:others"
SEE_BURIED = "see:buried"
SEE_SEED = "see:seed"
SEE_ADDRESSES = "see:addresses"

CANNOT_UNDO = "It CANNOT BE UNDONE."

CORE_KEYS = {
    key.name: key
    for key in (
        Key(UNKNOWN_PLACE, Effect.DESTRUCTIVE, "change blocks at an unknown place, perhaps a protected zone"),
        Key(NO_UNDO, Effect.DESTRUCTIVE, "make a change that cannot be undone"),
        Key(REMOVE_ITEMS, Effect.DESTRUCTIVE, "set blocks over a container that holds items"),
        Key(SEE_OTHERS, Effect.READ, "see other players' whereabouts and belongings, and any place"),
        Key(SEE_BURIED, Effect.READ, "see buried blocks, such as ore"),
        Key(SEE_SEED, Effect.READ, "see the world's seed"),
        Key(SEE_ADDRESSES, Effect.READ, "see players' network addresses"),
    )
}


def is_wary(key: str, effect: Effect) -> bool:
    """Whether it is asked about every time, until the owner allows it by name."""
    return (
        key in CORE_KEYS or key.startswith(ONCE) or (key.startswith(PREFIX) and effect is Effect.DESTRUCTIVE)
    )
