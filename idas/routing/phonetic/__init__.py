"""Routing on phone strings alone, after Huang and Cox."""
