"""The ops console: a web app apart from the public server."""
