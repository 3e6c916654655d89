"""Files of series: the .ts format, and the UCR archive's .tsv."""
