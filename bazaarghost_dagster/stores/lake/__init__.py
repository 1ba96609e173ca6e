"""The Delta Lake tables, and the SQL models over them."""
