// Karatsuba's base products by hybrid schoolbook multiplication: column by column, but over blocks
// of d coefficients, so that 2d loads feed d * d products.
#include "../internal/avr.inc"
#include "karatsuba.h"

a = 16  // a block of each operand; mulsu wants r16 to r23
b = 20
sums = 2  // the 2d - 1 columns that a pair of blocks reaches

// X rises through a and Z falls through b. `pairs` counts the block pairs of this diagonal.
pairs = 24
left = 25

// The diagonals grow by one pair until all blocks take part, then shrink; T says that they shrink.
// A growing diagonal runs from the start of a to the start of b, and a shrinking one ends at the
// end of a, so the pointers are rewound from where they stand.
.macro scan blocks, a_bytes, b_bytes, multiply, retire
    clt
    ldi pairs, 1
    adiw ZL, \b_bytes
1:  mov left, pairs
2:  \multiply
    dec left
    breq 3f
    rjmp 2b
3:  \retire
    ldi a, \a_bytes
    mul pairs, a
    sub XL, r0
    sbc XH, r1
    ldi a, \b_bytes
    mul pairs, a
    add ZL, r0
    adc ZH, r1
    brts 4f
    cpi pairs, \blocks
    breq 4f
    adiw ZL, \b_bytes
    inc pairs
    rjmp 1b
4:  set
    adiw XL, \a_bytes
    dec pairs
    breq 5f
    rjmp 1b
5:  \retire
.endm

// R/q, d = 2: three sums of 24 bits.
zero = 11
bias = 12
BIAS = RQ_BASE_BIAS_FACTOR * Q

// mulsu leaves the product's sign in the carry, which extends it.
.macro rq_term i, j
    .Lsum = sums + 3 * (\i + \j)
    mulsu b + \j, a + 2 * \i
    sbc .Lsum + 2, zero
    add .Lsum, r0
    adc .Lsum + 1, r1
    adc .Lsum + 2, zero
    mulsu b + \j, a + 2 * \i + 1
    add .Lsum + 1, r0
    adc .Lsum + 2, r1
.endm

.macro rq_multiply
    .irp i, 0, 1, 2, 3
        ld a + \i, X+
    .endr
    ld b + 1, -Z
    ld b, -Z
    rq_term 0, 0
    rq_term 0, 1
    rq_term 1, 0
    rq_term 1, 1
.endm

.macro copy24 to, from
    .irp i, 0, 1, 2
        mov \to + \i, \from + \i
    .endr
.endm

.macro rq_retire
    .irp byte, sums, sums+1, sums+2, zero, sums+3, sums+4, sums+5, zero
        st Y+, \byte
    .endr
    copy24 sums, sums+6
    copy24 sums+3, bias
    copy24 sums+6, bias
.endm

function sntrup_rq_base
    save_through 17
    movw YL, r24
    movw XL, r22
    movw ZL, r20
    clr zero
    ldi a, lo8(BIAS)
    ldi a + 1, hi8(BIAS)
    ldi a + 2, hlo8(BIAS)
    .irp to, bias, sums, sums+3, sums+6
        copy24 \to, a
    .endr
    scan (RQ_BASE/2), 4, 2, rq_multiply, rq_retire
    clr r1
    restore_through 17
    ret
end_function sntrup_rq_base

// R/3, d = 4: seven sums of 16 bits.
.macro r3_multiply
    .irp i, 0, 1, 2, 3
        ld a + \i, X+
        ld b + 3 - \i, -Z
    .endr
    .irp i, 0, 1, 2, 3
        .irp j, 0, 1, 2, 3
            mul a + \i, b + \j
            add sums + 2 * (\i + \j), r0
            adc sums + 2 * (\i + \j) + 1, r1
        .endr
    .endr
.endm

.macro r3_retire
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7
        st Y+, sums + \i
    .endr
    .irp i, 0, 2, 4
        movw sums + \i, sums + 8 + \i
    .endr
    clear sums+6, 8
.endm

function sntrup_r3_base
    save_through 17
    movw YL, r24
    movw XL, r22
    movw ZL, r20
    clear sums, 14
    scan (R3_BASE/4), 4, 4, r3_multiply, r3_retire
    clr r1
    restore_through 17
    ret
end_function sntrup_r3_base
