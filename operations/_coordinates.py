from collections.abc import Iterable

from toolkit._minecraft.text import plain_decimal


def decimals(values: Iterable[float]) -> str:
    """With a point and no exponent: the game moves a whole number to the block's centre."""
    return " ".join(plain_decimal(float(value)) for value in values)
