"""The ``calendar`` stump, which tests the hour, weekday, day or month of a date."""
