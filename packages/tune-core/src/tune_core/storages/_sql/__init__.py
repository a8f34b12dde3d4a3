"""Studies as logs of events in SQLite or PostgreSQL."""
