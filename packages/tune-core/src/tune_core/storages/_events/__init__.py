"""A study's events as JSON, for databases and for workers."""
