"""From a procedure to instructions: spill, place, address, colour, frame and count."""
