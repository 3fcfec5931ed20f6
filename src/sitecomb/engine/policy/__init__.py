"""What is wanted of each URL, and which links are followed. Nothing here makes a request."""
