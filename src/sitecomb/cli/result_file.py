"""Writing a file that a command was told to, whole or not at all."""

from sitecomb.engine.writers.result_file import check_writable, replacing

__all__ = ["check_writable", "replacing"]
