"""The local correction page: routes, the workspace and background jobs."""
