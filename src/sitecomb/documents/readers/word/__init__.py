"""Reads Word's doc and docx, with their headers, footers, notes, comments and text boxes."""
