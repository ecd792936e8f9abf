"""The operators' and supervisors' console, on Flask."""
