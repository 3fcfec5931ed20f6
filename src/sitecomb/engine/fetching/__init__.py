"""From a task to a response: what is asked next, and what the answer means."""
