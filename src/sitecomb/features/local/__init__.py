"""Lets a job read what is on this machine in place of a site."""
