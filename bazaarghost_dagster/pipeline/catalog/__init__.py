"""Find streamers, their VODs and the parts that show the game, and plan chunks for them."""
