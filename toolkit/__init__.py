"""A safe, dependable handle on a Minecraft server for any AI agent."""
