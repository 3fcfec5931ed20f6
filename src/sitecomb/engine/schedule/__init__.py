"""Decides which request goes next. Only `scheduler` changes the state of a host or an origin."""
