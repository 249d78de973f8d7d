"""`advisor mcp`: `questions` has what an assistant can ask, and `server` puts them on stdio."""
