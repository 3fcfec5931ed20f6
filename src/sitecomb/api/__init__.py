"""The engine as a Python library. Users import these names from `sitecomb` itself."""
