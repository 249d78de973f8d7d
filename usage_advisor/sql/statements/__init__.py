"""What each step of a script does. Start at `script`."""
