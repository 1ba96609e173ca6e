"""The Discord bot, which answers HTTP interactions."""
