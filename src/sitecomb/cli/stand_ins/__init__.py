"""The commands under `sitecomb as`: each tool's flags, reports and exit codes."""
