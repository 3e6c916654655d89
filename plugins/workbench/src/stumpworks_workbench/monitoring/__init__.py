"""A monitor's input from files, and its findings as text, JSON and a page."""
