"""Routing on recognised phones alone, with no transcripts."""
