"""Routines, and a header, that speed up another project's library without an edit to it."""
