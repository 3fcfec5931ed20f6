"""`get`: saving each result as a file, and converting the links between the files."""
