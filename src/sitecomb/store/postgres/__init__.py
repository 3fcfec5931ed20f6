"""The state in PostgreSQL, shared by several workers. Importing a module here needs psycopg."""
