"""The methods for products and squares, one module each, with their plan types."""
