// sntrup_pf_sums of product_form.h.
#include "../internal/avr.inc"

sums = 2  // four of 24 bits
window = 22
d = 18
left = 19
value = 20
index = 24

.macro accumulate first, rest
    mov left, d
1:  ld index, X+
    ld index + 1, X+
    movw ZL, window
    .rept 2
        sub ZL, index
        sbc ZH, index + 1
    .endr
    .irp sum, sums, sums+3, sums+6, sums+9
        ld value, Z+
        ld value + 1, Z+
        \first \sum, value
        \rest \sum + 1, value + 1
        \rest \sum + 2, r1
    .endr
    dec left
    brne 1b
.endm

function sntrup_pf_sums
    save_through 13
    movw YL, r24
    movw XL, r20
    ldi ZL, lo8(16 * Q)
    ldi ZH, hi8(16 * Q)
    ldi left, hlo8(16 * Q)
    .irp sum, sums, sums+3, sums+6, sums+9
        mov \sum, ZL
        mov \sum + 1, ZH
        mov \sum + 2, left
    .endr
    accumulate add, adc
    accumulate sub, sbc
    .irp sum, sums, sums+3, sums+6, sums+9
        st Y+, \sum
        st Y+, \sum + 1
        st Y+, \sum + 2
        st Y+, r1
    .endr
    restore_through 13
    ret
end_function sntrup_pf_sums
