"""From a source to decoded frames: addresses, playlists, fetching and decoding."""
