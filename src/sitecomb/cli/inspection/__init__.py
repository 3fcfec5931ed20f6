"""What `status`, `why` and `report` make of a saved state."""
