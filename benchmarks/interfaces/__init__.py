"""What every command, job, page and route costs, and whether that grows with the home."""
