"""Keep the search database equal to what the public may see."""
