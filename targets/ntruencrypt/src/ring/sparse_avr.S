// ntru_sparse_product(uint16_t *w, const uint16_t *u, const uint16_t *positions, uint16_t count)
//
// The method of sparse_ct.c, with ten coefficients of w in registers: 83 cycles for each position
// and block, of which 60 are the loads and sums. `count` is from 1 to 255.
#include "../avr.inc"
#include "../sizes.h"

#define BLOCK NTRU_SPARE

// The high byte of a cursor, which is at most 2N. The mask changes nothing, but shows the bound.
#if NTRU_N < 512
#define CURSOR_MASK 0x03
#elif NTRU_N < 1024
#define CURSOR_MASK 0x07
#else
#define CURSOR_MASK 0x0f
#endif

#define TMP 0
#define BLOCKS_LEFT 1  // ends at zero, as the calling convention wants r1
#define SUMS 2         // to r21
#define U 22
#define LEFT 24
#define COUNT 25
#define CURSOR XL

// Adds or subtracts one block of u for each of the COUNT cursors at Y, and moves them on.
.macro accumulate first, second
    mov LEFT, COUNT
1:  ld CURSOR, Y
    ldd CURSOR + 1, Y + 1
    andi CURSOR + 1, CURSOR_MASK
    movw ZL, U
    add ZL, CURSOR
    adc ZH, CURSOR + 1
    .set at, 0
    .rept BLOCK
    ldd TMP, Z + at
    \first SUMS + at, TMP
    ldd TMP, Z + at + 1
    \second SUMS + at + 1, TMP
    .set at, at + 2
    .endr
    subi CURSOR, lo8(2 * NTRU_N - 2 * BLOCK)
    sbci CURSOR + 1, hi8(2 * NTRU_N - 2 * BLOCK)
    sbc ZL, ZL  // 0xff if the cursor was not due to wrap; the borrow stays for the next line
    sbc ZH, ZH
    andi ZL, lo8(2 * NTRU_N)
    andi ZH, hi8(2 * NTRU_N)
    add CURSOR, ZL
    adc CURSOR + 1, ZH
    st Y+, CURSOR
    st Y+, CURSOR + 1
    dec LEFT
    brne 1b
.endm

function ntru_sparse_product
    save_registers
    movw 16, 24
    mov COUNT, 18

    // Push a cursor 2 * (N - position) for each position. The -1 positions end up lowest.
    movw ZL, 20
    mov LEFT, COUNT
1:  .rept 2
    ld 18, Z+
    ld 19, Z+
    ldi CURSOR, lo8(NTRU_N)
    ldi CURSOR + 1, hi8(NTRU_N)
    sub CURSOR, 18
    sbc CURSOR + 1, 19
    lsl CURSOR
    rol CURSOR + 1
    push CURSOR + 1
    push CURSOR
    .endr
    dec LEFT
    brne 1b

    movw ZL, 16
    ldi LEFT, (NTRU_N + BLOCK - 1) / BLOCK
    mov BLOCKS_LEFT, LEFT
.Lblock:
    read_sp YL
    adiw YL, 1
    push ZL
    push ZH
    .set at, 0
    .rept 2 * BLOCK
    ld SUMS + at, Z+
    .set at, at + 1
    .endr
    accumulate sub, sbc
    accumulate add, adc
    pop ZH
    pop ZL
    .set at, 0
    .rept 2 * BLOCK
    st Z+, SUMS + at
    .set at, at + 1
    .endr
    dec BLOCKS_LEFT
    breq 1f
    rjmp .Lblock

    // Y is past the cursors. Wipe them on the way out.
1:  movw ZL, YL
1:  .rept 4
    st -Z, 1
    .endr
    dec COUNT
    brne 1b
    sbiw YL, 1
    write_sp YL
    restore_registers
    ret
    .size ntru_sparse_product, . - ntru_sparse_product
