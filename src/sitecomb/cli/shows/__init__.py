"""How each output's results are shown. A run may have several at once."""
