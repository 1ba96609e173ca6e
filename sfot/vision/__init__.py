"""Finding the opponent's nameplate in a picture, and reading it."""
