"""Talking to servers: transfers, robots.txt, pacing and the address guard."""
