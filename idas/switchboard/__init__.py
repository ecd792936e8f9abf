"""The switchboard: requests in natural language, understood against the directory."""
