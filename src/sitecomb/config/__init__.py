"""What the user gives: the job and its options, seeds, logins and proxies."""
