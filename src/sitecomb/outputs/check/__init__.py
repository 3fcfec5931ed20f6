"""`check`, and the verdicts on links that `map --check` and `report` share with it."""
