"""Parser processes turn each response into an outcome."""
