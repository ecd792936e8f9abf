"""From a manifest of audio and text to a model bundle."""
