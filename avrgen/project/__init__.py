"""A firmware project: its manifest, and the folder of files that `avrgen build` keeps current."""
