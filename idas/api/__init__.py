"""The HTTP API: recognition, lookup, listings and routing, for programs with a token."""
