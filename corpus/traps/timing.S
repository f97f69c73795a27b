; Branches and skips whose cycles must be counted exactly.
#include <avr/io.h>
#include "case.inc"

; simavr 1.6 takes this adiw for a two-word instruction.
case skip_over_adiw
    sbrc r24, 0
    adiw r26, 12
    ret
    ret
end skip_over_adiw

; Skipping takes 2 cycles; not skipping 1, and 1 for the inc.
case skip_one_word
    clr r25
    sbrc r24, 0
    inc r25
    mov r24, r25
    ret
end skip_one_word

; Skipping takes 3 cycles; not skipping 1, and 2 for the lds.
case skip_two_words
    sbrc r24, 0
    lds r24, RAMSTART
    ret
end skip_two_words

; cpse is a skip too, and rjmp takes 2 cycles.
case skip_if_equal
    cpse r24, r22
    rjmp .+0
    ret
end skip_if_equal

; Both ways lead to the same instruction.
case branch_to_next
    lsr r24
    brcs .+0
    ret
end branch_to_next

; Returns 7 for an odd secret and 9 for an even one.
case equal_arms
    lsr r24
    brcc 1f
    ldi r24, 7
    rjmp 2f
1:
    ldi r24, 9
    nop
2:
    ret
end equal_arms

; The same without the nop.
case arms_one_apart
    lsr r24
    brcc 1f
    ldi r24, 7
    rjmp 2f
1:
    ldi r24, 9
2:
    ret
end arms_one_apart

; Exactly one of the two is taken.
case branches_cancel
    lsr r24
    brcs .+0
    brcc .+0
    ret
end branches_cancel

; They cancel unless the secret is 0xff, where inc wraps round.
case branches_nearly_cancel
    cpi r24, 0x80
    brcs .+0
    inc r24
    cpi r24, 0x81
    brcc .+0
    ret
end branches_nearly_cancel

; n turns and then 7 - n, where n depends on all of r22 to r25.
case loops_cancel
    eor r24, r22
    add r24, r23
    eor r24, r25
    andi r24, 7
    ldi r25, 7
    sub r25, r24
    delay r24
    delay r25
    ret
end loops_cancel

; What an arm wrote is as secret as the condition.
case leak_after_balance
    clr r25
    sbrc r24, 0
    inc r25
    leak_bit r25
    ret
end leak_after_balance

; Enters a row of nops at a secret place.
case jump_into_slide
    andi r24, 3
    point_into 1f, r24
    ijmp
1:
    nop
    nop
    nop
    ret
end jump_into_slide

; Jumps to one of four returns.
case jump_to_equals
    andi r24, 3
    point_into 1f, r24
    ijmp
1:
    ret
    ret
    ret
    ret
end jump_to_equals

; The same jump, made by ret.
case return_into_slide
    andi r24, 3
    point_into 1f, r24
    push r30
    push r31
#ifdef __AVR_3_BYTE_PC__
    push r1
#endif
    ret
1:
    nop
    nop
    nop
    ret
end return_into_slide

; gcc makes room on the stack this way. The call never returns.
case call_to_allocate
    rcall .+0
    pop r0
    pop r0
#ifdef __AVR_3_BYTE_PC__
    pop r0
#endif
    com r24
    ret
end call_to_allocate
