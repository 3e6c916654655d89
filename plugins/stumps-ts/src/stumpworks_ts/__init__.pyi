from .reading.files import read_series as read_series
