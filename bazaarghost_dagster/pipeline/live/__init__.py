"""Follow everyone who is live, in one long run that takes each fight down the whole line."""
