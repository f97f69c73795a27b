; Secrets that travel through memory, secret addresses, and what nothing initialised.
#include <avr/io.h>
#include "case.inc"

; table in r24 and r25, a secret index in r22.
case load_at_secret
    movw r30, r24
    andi r22, 15
    add r30, r22
    adc r31, r1
    ld r24, Z
    ret
end load_at_secret

; The table is public, and the choice of its entry is not.
case branch_on_loaded
    movw r30, r24
    andi r22, 15
    add r30, r22
    adc r31, r1
    ld r24, Z
    leak_bit r24
    ret
end branch_on_loaded

; Sets one of 16 bytes in r24 and r25 to 1; the index is in r22.
case store_at_secret
    movw r30, r24
    andi r22, 15
    add r30, r22
    adc r31, r1
    ldi r24, 1
    st Z, r24
    ret
end store_at_secret

; The stored value is known, but not whether it landed in byte 9.
case branch_after_store
    movw r30, r24
    std Z+9, r1
    movw r26, r24
    andi r22, 15
    add r26, r22
    adc r27, r1
    ldi r24, 1
    st X, r24
    ldd r24, Z+9
    leak_bit r24
    ret
end branch_after_store

; Byte 16 is out of the store's reach.
case branch_beside_store
    movw r30, r24
    std Z+16, r1
    movw r26, r24
    andi r22, 15
    add r26, r22
    adc r27, r1
    ldi r24, 1
    st X, r24
    ldd r24, Z+16
    leak_bit r24
    ret
end branch_beside_store

; Data addresses 18 and 19 are r18 and r19.
case store_to_register
    clr r18
    andi r24, 1
    ldi r30, 18
    clr r31
    add r30, r24
    ldi r25, 1
    st Z, r25
    leak_bit r18
    ret
end store_to_register

; Pushed from one register and popped into another.
case through_stack
    push r24
    push r1
    pop r24
    pop r25
    leak_bit r25
    ret
end through_stack

; The slot held the secret once.
case overwritten
    push r24
    pop r24
    push r1
    pop r25
    leak_bit r25
    ret
end overwritten

; GPIOR0 is plain storage that sbic can test.
case through_gpior
#ifdef GPIOR0
    out _SFR_IO_ADDR(GPIOR0), r24
    sbic _SFR_IO_ADDR(GPIOR0), 0
    rjmp .+0
#endif
    ret
end through_gpior

; r27 is no argument: it holds whatever the caller left.
case stale_register
    leak_bit r27
    ret
end stale_register

; So does the carry.
case stale_carry
    brcs .+0
    ret
end stale_carry

; So does the byte below the stack pointer.
case stale_stack
    in r30, _SFR_IO_ADDR(SPL)
    in r31, _SFR_IO_ADDR(SPH)
    ld r24, Z
    leak_bit r24
    ret
end stale_stack

; Leaks bit 0 of the first byte of the buffer in r24 and r25.
case first_byte
    movw r30, r24
    ld r24, Z
    leak_bit r24
    ret
end first_byte
