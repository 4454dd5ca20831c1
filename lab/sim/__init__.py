"""Simulated MetaX hardware. Runs on lab nodes with the standard library only."""
