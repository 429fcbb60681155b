"""Schematic files: bytes in and bytes out, with no I/O."""

from .formats import read, write
from .model import MAX_CELLS, VOID, Piece, Schematic, for_version

__all__ = ["MAX_CELLS", "VOID", "Piece", "Schematic", "for_version", "read", "write"]
