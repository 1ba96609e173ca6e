"""The Parquet lake and the SQL models over it."""
