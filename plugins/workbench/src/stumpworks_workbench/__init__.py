"""Commands, file readers, pictures, reports and SQL."""
