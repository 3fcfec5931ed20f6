"""Holds the Jinja templates and the styles of `report` and `serve`, which share one look.

Every page extends `base.html`, and has its style inside it. `environment` loads them.
"""
