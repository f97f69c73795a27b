// Shared by the assembly kernels. Registers are named by number, so that macros can count them.
#include "params.h"

// The assembler knows XL to ZH, but cannot count from them.
pair_x = 26
pair_y = 28
pair_z = 30

// Each function has its own section, so that the linker can drop it.
.macro function name
    .section .text.\name, "ax", @progbits
    .global \name
    .type \name, @function
\name:
.endm

.macro end_function name
    .size \name, . - \name
.endm

// Push r2 to r\last and Y; the calling convention has the callee keep r2 to r17 and Y.
.macro save_through last
    .Lregister = 2
    .rept \last - 1
        push .Lregister
        .Lregister = .Lregister + 1
    .endr
    push YL
    push YH
.endm

.macro restore_through last
    pop YH
    pop YL
    .Lregister = \last
    .rept \last - 1
        pop .Lregister
        .Lregister = .Lregister - 1
    .endr
.endm

.macro clear first, count
    .Lregister = \first
    .rept \count
        clr .Lregister
        .Lregister = .Lregister + 1
    .endr
.endm

.macro add_constant pair, amount
    subi \pair, lo8(-(\amount))
    sbci \pair + 1, hi8(-(\amount))
.endm

// pair += amount if the carry is set. `spare` is a pair from r16 up.
.macro add_if_carry pair, amount, spare
    sbc \spare, \spare
    mov \spare + 1, \spare
    andi \spare, lo8(\amount)
    andi \spare + 1, hi8(\amount)
    add \pair, \spare
    adc \pair + 1, \spare + 1
.endm
