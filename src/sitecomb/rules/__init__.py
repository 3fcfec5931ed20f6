"""Judges URLs and pages by what sites are like: scope, traps, actions and login pages."""
