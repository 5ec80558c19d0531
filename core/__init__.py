"""Records, settings, sealing, readers and the database connection."""
