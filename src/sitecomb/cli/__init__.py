"""The command line: flags in, a job to the engine, progress and a summary out."""
