"""A model test of nightly refreshes. `__main__` says how to run it.

`site` edits a site and `server` serves it, with the `faults` of the night. `nightly` runs the real
command against it. `checks` and `versions` then compare what the command saved and said with what
was served. Nothing here imports sitecomb: the expected results come from the model alone.
"""
