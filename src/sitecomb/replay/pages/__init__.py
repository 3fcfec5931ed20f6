"""Makes our own pages, each from a `Visit` and the parameters of its address. None has a script.

`router` answers on their origin. `not_saved` and the `folders` are also shown on a site's.
"""
