"""Pure rules that compare what a refresh has fetched with the saved copy."""
