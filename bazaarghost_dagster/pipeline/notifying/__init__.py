"""Tell followers of the matchups that have become searchable."""
