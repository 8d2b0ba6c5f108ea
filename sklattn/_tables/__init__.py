"""Users' files of rows: CSV, Excel, Parquet and JSON."""
