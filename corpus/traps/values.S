; Branches that look secret and are not, and leaks that few inputs show.
#include "case.inc"

; eor and sub of a register with itself give zero.
case cleared
    mov r25, r24
    eor r24, r24
    sub r25, r25
    or r24, r25
    breq .+0
    ret
end cleared

; Only the other bits of the register are secret.
case forced_bit
    ori r24, 1
    leak_bit r24
    ret
end forced_bit

; After two doublings the low bits are zero.
case shifted_out
    add r24, r24
    add r24, r24
    leak_bit r24
    leak_bit r24
    ret
end shifted_out

; A secret less its own copy.
case copy_cancels
    mov r25, r24
    sub r24, r25
    breq .+0
    ret
end copy_cancels

; (a + b) - a - b, with a in r24 and r25, and b in r22 and r23.
case sum_cancels
    movw r18, r24
    add r18, r22
    adc r19, r23
    sub r18, r24
    sbc r19, r25
    sub r18, r22
    sbc r19, r23
    breq .+0
    ret
end sum_cancels

; Slower from 128 on.
case top_bit
    lsl r24
    brcs .+0
    ret
end top_bit

; Slower for 0xb5e3 alone.
case one_in_2_16
    subi r24, 0xe3
    sbci r25, 0xb5
    breq .+0
    ret
end one_in_2_16

; Slower for 0x9e3779b9 alone.
case one_in_2_32
    subi r22, 0xb9
    sbci r23, 0x79
    sbci r24, 0x37
    sbci r25, 0x9e
    breq .+0
    ret
end one_in_2_32

; The bytes are mixed first, so the slow input is no constant of the code.
case one_in_2_32_mixed
    add r22, r25
    swap r22
    eor r23, r22
    add r24, r23
    swap r24
    eor r25, r24
    subi r22, 0x5d
    sbci r23, 0xc1
    sbci r24, 0x3a
    sbci r25, 0x96
    breq .+0
    ret
end one_in_2_32_mixed

; The secret in r24 shows only if r22 is 0xa7.
case behind_public_byte
    cpi r22, 0xa7
    brne 1f
    leak_bit r24
1:
    ret
end behind_public_byte

; The secret in r24 shows only if r20 to r23 are 0x6a09e667.
case behind_public_word
    subi r20, 0x67
    sbci r21, 0xe6
    sbci r22, 0x09
    sbci r23, 0x6a
    brne 1f
    leak_bit r24
1:
    ret
end behind_public_word

; Adds the secret in r24 to itself as often as r22 says.
case public_loop
    clr r25
    rjmp 2f
1:
    add r25, r24
2:
    subi r22, 1
    brcc 1b
    mov r24, r25
    ret
end public_loop
