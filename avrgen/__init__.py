"""Big-number arithmetic for 8-bit AVR: generated, counted and proved."""
