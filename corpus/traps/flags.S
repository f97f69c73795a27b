; Each bit of SREG has a secrecy of its own.
#include <avr/io.h>
#include "case.inc"

; The secret carry waits in r0 while clc runs.
case secret_carry_restored
    lsr r24
    in r0, _SFR_IO_ADDR(SREG)
    clc
    out _SFR_IO_ADDR(SREG), r0
    brcs .+0
    ret
end secret_carry_restored

; The known carry waits in r0 while the secret sets the flags.
case known_carry_restored
    sec
    in r0, _SFR_IO_ADDR(SREG)
    cli
    lsr r24
    out _SFR_IO_ADDR(SREG), r0
    brcs .+0
    ret
end known_carry_restored

; Rotates through the carry: dec sets Z and leaves C alone.
case carry_outlives_counter
    ldi r25, 4
    clc
1:
    rol r24
    dec r25
    brne 1b
    ret
end carry_outlives_counter

; So the carry is still secret after the dec.
case carry_after_counter
    ldi r25, 4
    lsr r24
    dec r25
    brcs .+0
    ret
end carry_after_counter

; cpc of two known bytes can only clear Z, and these are equal.
case sticky_zero
    tst r24
    clc
    cpc r1, r1
    breq .+0
    ret
end sticky_zero

; sbc of a register with itself gives the carry, not zero.
case carry_to_mask
    lsr r24
    sbc r25, r25
    leak_bit r25
    ret
end carry_to_mask

; T carries a bit from one register to another.
case transfer_flag
    bst r24, 5
    clr r25
    bld r25, 0
    leak_bit r25
    ret
end transfer_flag

; The carry out of bit 3.
case half_carry
    subi r24, 1
    brhs .+0
    ret
end half_carry
