#include "../internal/avr.inc"

value = 24
upper = 25

// 256, 16 and 4 are all 1 mod 3, so adding the digits in those bases keeps the residue.
function sntrup_mod3
    add value, upper
    adc value, r1
    mov upper, value
    swap upper
    andi upper, 15
    andi value, 15
    add value, upper  // <= 30
    .rept 2       // <= 9, then <= 4
        mov upper, value
        lsr upper
        lsr upper
        andi value, 3
        add value, upper
    .endr
    subi value, 3
    sbc upper, upper
    andi upper, 3
    add value, upper
    clr upper
    ret
end_function sntrup_mod3
