"""The game's own values and facts: block states, places, versions, kinds and shapes. No I/O."""
