"""The Call API, its prompts, and the directory application."""
