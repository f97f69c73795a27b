#include "../internal/avr.inc"

left = 20
differences = 24
byte = 25

function sntrup_compare
    movw XL, r24
    movw ZL, r22
    clr differences
    rjmp 2f
1:  ld byte, X+
    ld r0, Z+
    eor byte, r0
    or differences, byte
2:  subi left, 1
    sbci left + 1, 0
    brcc 1b
    cp r1, differences
    sbc differences, differences
    clr byte
    ret
end_function sntrup_compare
