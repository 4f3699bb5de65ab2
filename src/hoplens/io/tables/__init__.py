"""Tables in files: text, spreadsheets and Parquet, read as edges or as nodes."""
