def printable(text: str) -> str:
    """Spell out line breaks, terminal escapes and direction overrides, so that text stays text.

    The escapes are JSON's, so a line of JSON keeps its meaning.
    """
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else _escaped(character) for character in text)


def _escaped(character: str) -> str:
    units = character.encode("utf-16-be", "surrogatepass").hex()
    return "".join(f"\\u{units[start : start + 4]}" for start in range(0, len(units), 4))


def clipped(text: str, limit: int = 80) -> str:
    return text if len(text) <= limit else f"{text[:limit]}..."
