"""Call routing by topic, learned from example sentences or from untranscribed recordings."""
