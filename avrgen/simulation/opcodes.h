/* Which instructions touch memory, and where. simavr executes them; this only looks on. */
#include <stdint.h>

/* pricing.py lists the kinds before PRICED_KINDS in the same order. */
enum kind {
    LD, LD_DECREMENT, LDD, LDS, ST, ST_DECREMENT, STD, STS, PUSH, POP, RCALL, ICALL, CALL, RET,
    PRICED_KINDS,
    LPM = PRICED_KINDS, ELPM, IN, OUT, IO_BIT, SKIP, UNSUPPORTED, PLAIN,
};

enum { X = 26, Y = 28, Z = 30 };

static unsigned displacement(uint16_t op) { return (op >> 8 & 0x20) | (op >> 7 & 0x18) | (op & 7); }
static unsigned io_port(uint16_t op) { return (op >> 5 & 0x30) | (op & 15); }
static int is_displaced(uint16_t op) { return (op & 0xd000) == 0x8000; }
static int is_adiw_or_sbiw(uint16_t op) { return (op & 0xfe00) == 0x9600; }

static enum kind classify(uint16_t op)
{
    int stores = op & 0x0200;
    if (is_displaced(op))
        return displacement(op) ? (stores ? STD : LDD) : (stores ? ST : LD);
    if ((op & 0xfc00) == 0x9000)
        switch (op & 15) {
        case 0: return stores ? STS : LDS;
        case 1: case 9: case 12: case 13: return stores ? ST : LD;
        case 2: case 10: case 14: return stores ? ST_DECREMENT : LD_DECREMENT;
        case 4: case 5: return stores ? UNSUPPORTED : LPM;
        case 6: case 7: return stores ? UNSUPPORTED : ELPM;
        case 15: return stores ? PUSH : POP;
        default: return UNSUPPORTED;
        }
    switch (op) {
    case 0x9508: case 0x9518: return RET;
    case 0x9509: case 0x9519: return ICALL;
    case 0x95c8: return LPM;
    case 0x95d8: return ELPM;
    case 0x9588: case 0x9598: case 0x95e8: case 0x95f8: return UNSUPPORTED; /* SLEEP, BREAK, SPM */
    }
    if ((op & 0xfe0e) == 0x940e) return CALL;
    if ((op & 0xf000) == 0xd000) return RCALL;
    if ((op & 0xf800) == 0xb000) return IN;
    if ((op & 0xf800) == 0xb800) return OUT;
    if ((op & 0xfc00) == 0x9800) return IO_BIT;
    if ((op & 0xfc00) == 0x1000) return SKIP;
    if ((op & 0xf800) == 0xf800) return op & 8 ? UNSUPPORTED : op & 0x0400 ? SKIP : PLAIN;
    return PLAIN;
}

/* The pointer of an indirect load or store, or of LPM. */
static unsigned pointer_register(uint16_t op)
{
    if (!(op & 8)) return Z;
    return is_displaced(op) || (op & 15) < 12 ? Y : X;
}

/* The manual leaves the outcome of these undefined. */
static int steps_own_data_register(uint16_t op)
{
    unsigned mode = op & 15;
    int steps = (op & 0xfc00) == 0x9000 && mode != 4 && mode != 6 && mode != 12;
    return steps && (op >> 4 & 30) == pointer_register(op);
}
