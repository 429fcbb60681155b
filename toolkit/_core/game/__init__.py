"""The connection to the game, and the gate that every change passes."""
