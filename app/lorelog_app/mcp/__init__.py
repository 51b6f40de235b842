"""The MCP server: one user's memory, as tools."""
