"""The interface mod's line protocol: the `mod` link, and the `sim` link that speaks it to the simulator."""
