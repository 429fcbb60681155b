"""MCP on the official SDK: one server, over stdio and over Streamable HTTP."""
