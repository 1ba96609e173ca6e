"""Where videos live. Each platform implements `base.Platform`, and is listed in `registry`."""
