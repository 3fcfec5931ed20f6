"""Defines what the engine asks of an output, and what it shows to one."""
