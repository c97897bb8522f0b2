"""Bytes, files and data frames become `Readings`.

`messages`, `recordings` and `frames` are the ways in. `payloads` reads documents (JSON, line protocol, Avro) and
`tables` reads rows and columns (CSV, xlsx, Parquet); both find fields through `fields` and times through `times`.
"""
