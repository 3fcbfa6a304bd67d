"""Policies to serve, and their server."""
