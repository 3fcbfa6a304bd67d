"""Orbbec cameras."""
