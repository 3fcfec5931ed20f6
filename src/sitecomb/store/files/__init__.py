"""Defines a folder of saved files: their names, manifest, versions and converted links."""
