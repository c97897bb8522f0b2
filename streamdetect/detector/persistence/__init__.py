"""Saved state.

Saving: sensor store -> `snapshot` -> bytes, in `format`.
Loading: bytes -> named `columns` -> migrations, such as `format_1` -> today's records, by `schema` -> `validation`.
"""
