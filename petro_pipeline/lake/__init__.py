"""Table declarations, versioned Parquet and the DuckDB catalog."""
