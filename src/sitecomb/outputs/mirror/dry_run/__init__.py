"""`get --dry-run` says what would be fetched and deleted, and changes nothing on disk."""
