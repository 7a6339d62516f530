"""The tools that agents get over MCP."""
