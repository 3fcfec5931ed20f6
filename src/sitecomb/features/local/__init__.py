"""Finds what there is to search in files, folders and archives on this machine."""
