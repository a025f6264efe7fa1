"""The intermediate representation: single-assignment bytes with bounds, and chains of carries."""
