"""Simulated MetaX hardware. Runs on lab nodes with the standard library of Python 3.9 only.

What mx-smi needs imports built-in modules alone, since dataclasses or pathlib would treble its time.
"""
