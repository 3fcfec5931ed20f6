"""Servers and a command runner for the tests and benchmarks. All of it stays on loopback."""
