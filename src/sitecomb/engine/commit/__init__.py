"""Stores each outcome's verdict, links, rows and writes, in one transaction."""
