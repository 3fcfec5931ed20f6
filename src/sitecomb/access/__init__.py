"""How the user gets in: logins and proxies, as typed or saved. Nothing here echoes a secret."""
