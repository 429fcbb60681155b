"""The `rcon` link: any server, through its RCON port and its log."""
