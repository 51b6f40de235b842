"""Who may call a server, and how its components prove themselves to each other. docs/security.md is the manual."""
