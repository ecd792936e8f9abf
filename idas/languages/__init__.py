"""Makes a new language from a pronouncing dictionary, a prompt file and a corpus."""
