"""How the core becomes machine code, and the record types and arithmetic that it is written with."""
