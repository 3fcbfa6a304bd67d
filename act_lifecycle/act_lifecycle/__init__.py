"""Managed-node base, parameter loading, composition container and lifecycle manager."""
