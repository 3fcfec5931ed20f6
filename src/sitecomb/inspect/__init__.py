"""The data behind `status`, `why` and `report`. Nothing here writes to a state, or prints."""
