"""Installs and fetches what is missing. Each step returns at once when nothing is."""
