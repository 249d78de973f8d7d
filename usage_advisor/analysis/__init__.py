"""From shapes and a project to the analysed `usage.ProjectUsage`, which the rules read."""
