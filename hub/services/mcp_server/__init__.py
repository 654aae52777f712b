"""tau as an MCP server."""

NAME = "mcp"
ROUTE = "/mcp"
TOKEN_VARIABLE = "TAU_MCP_TOKEN"
MAX_REQUEST_BYTES = 8 * 2**20
USUAL_SCOPES = ("ask", "notify", "ask_owner", "tools")
SCOPES_HEADER = "Tau-Scopes"  # a request gives up those of its token's scopes that are not named
