"""Stored results to HTML, tables and figures."""
