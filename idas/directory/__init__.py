"""Listings: their storage, importers, search and privacy."""
