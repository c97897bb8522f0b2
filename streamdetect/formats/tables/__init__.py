"""Rows and columns: CSV, xlsx, Parquet and data frames."""
