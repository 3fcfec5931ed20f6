"""`grep` searches pages and documents."""
