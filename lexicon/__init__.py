"""From written names to phones, and from phone scores back to names."""
