"""Measures, and the offline HTML pages that show them."""
