"""The pipeline's Postgres: what people and webhooks write, and the state of the work."""
