"""The commands. What one needs in order to run is imported only when it does."""
