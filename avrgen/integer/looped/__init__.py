"""The methods again as loops and shared subroutines, for sizes and budgets that unrolling does not fit."""
