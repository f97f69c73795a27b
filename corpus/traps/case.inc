; Each case has a section of its own, so that only the checked one is linked.
.macro case name
    .section .text.\name, "ax", @progbits
    .global \name
    .type \name, @function
\name:
.endm

.macro end name
    .size \name, . - \name
.endm

; Takes one cycle more if the register's bit 0 is set. It shifts that bit out.
.macro leak_bit register
    lsr \register
    brcs .+0
.endm

; Takes three cycles for each count in the register, plus three.
.macro delay register
.Ldelay\@:
    subi \register, 1
    brcc .Ldelay\@
    nop
.endm

; Z = the word address of a label, plus a register.
.macro point_into label, offset
    ldi r30, pm_lo8(\label)
    ldi r31, pm_hi8(\label)
    add r30, \offset
    adc r31, r1
.endm
