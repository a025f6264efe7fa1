"""avr-gcc's calling convention, and the registers that the hardware singles out."""

REGISTER_COUNT = 32
PRODUCT_LOW, PRODUCT_HIGH = 0, 1
FIRST_UPPER = 16
X, Y, Z = 26, 28, 30
POINTER_NAMES = {X: "X", Y: "Y", Z: "Z"}
MAX_DISPLACEMENT = 63

# I/O addresses, as IN and OUT take them.
SPL, SPH, SREG = 0x3D, 0x3E, 0x3F

# The low register of each pointer argument, in the order of the prototype.
ARGUMENTS = (24, 22, 20)
CALL_SAVED = (*range(2, 18), 28, 29)
ZERO_REGISTER = 1
