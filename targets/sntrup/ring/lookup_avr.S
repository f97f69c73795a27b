// The inner loops of the lookup multipliers. mul_avr.c explains the method.
#include "../internal/avr.inc"

entry = 20
spare = 22
drops = 2
// How many more values digits 1, 2 and 3 of the row number take.
digit1 = 18
digit2 = 19
digit3 = 24

.macro rq_drop u
    sub entry, drops + 2 * \u
    sbc entry + 1, drops + 2 * \u + 1
    add_if_carry entry, Q, spare
.endm

.macro rq_store row
    std Z + \row * LOOKUP_ROW_BYTES, entry
    std Z + \row * LOOKUP_ROW_BYTES + 1, entry + 1
.endm

.macro r3_drop u
    sub entry, drops + \u
.endm

.macro r3_store row
    std Z + \row * LOOKUP_ROW_BYTES, entry
.endm

// Counts through the 81 rows in base 3.
.macro tabulate bytes, drop, store
    .Lregister = drops
    movw ZL, r24
    movw XL, r22
    .rept 4 * \bytes
        push .Lregister
        ld .Lregister, X+
        .Lregister = .Lregister + 1
    .endr
    ldi digit3, 3
    rjmp 4f
1:  \drop 3
4:  ldi digit2, 3
    rjmp 5f
2:  \drop 2
5:  ldi digit1, 3
    rjmp 6f
3:  \drop 1
6:  \store 0
    \drop 0
    \store 1
    \drop 0
    \store 2
    add_constant pair_z, 3*LOOKUP_ROW_BYTES
    dec digit1
    brne 3b
    dec digit2
    brne 2b
    dec digit3
    brne 1b
    .rept 4 * \bytes
        .Lregister = .Lregister - 1
        pop .Lregister
    .endr
    ret
.endm

function sntrup_rq_tabulate
    tabulate 2, rq_drop, rq_store
end_function sntrup_rq_tabulate

function sntrup_r3_tabulate
    tabulate 1, r3_drop, r3_store
end_function sntrup_r3_tabulate

// A filter holds one pending sum for each tap. Loading an entry into a sum's own register and adding
// its neighbour moves the whole line along at no cost. X reads the row pointers and Y the product.
steps = 25

.macro begin_filter
    save_through 17
    movw YL, r24
    movw XL, r22
    mov steps, r20
    clear 2, 23
.endm

.macro end_filter stride
    adiw YL, \stride
    dec steps
    brne 1b
    clr r1
    restore_through 17
    ret
.endm

// The sums are r0:r1 to r22:r23. Twelve entries are below 12q, which fits 16 bits even with
// 2^16 mod q on top, so making up for a carry never causes another.
function sntrup_rq_filter
    begin_filter
1:  ld ZL, X+
    ld ZH, X+
    .irp sum, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20
        ld \sum, Z+
        ld \sum + 1, Z+
        add \sum, \sum + 2
        adc \sum + 1, \sum + 3
    .endr
    ld r22, Z+
    ld r23, Z
    ld ZL, Y
    ldd ZH, Y + 1
    add r0, ZL
    adc r1, ZH
    add_if_carry 0, 65536%Q, pair_z
    st Y, r0
    std Y + 1, r1
    end_filter 8
end_function sntrup_rq_filter

// The sums are r1 to r24, and r0 is zero. 256 is 1 mod 3, so a carry is added back in.
function sntrup_r3_filter
    begin_filter
    clr r0
1:  ld ZL, X+
    ld ZH, X+
    .Lsum = 1
    .rept LOOKUP_ROW_BYTES - 1
        ld .Lsum, Z+
        add .Lsum, .Lsum + 1
        .Lsum = .Lsum + 1
    .endr
    ld r24, Z
    ld ZL, Y
    add r1, ZL
    adc r1, r0
    st Y, r1
    end_filter 4
end_function sntrup_r3_filter
