"""Reading what servers send: pure functions from bytes to links and facts."""
