// SHA-512's compression. A rotation by whole bytes only renames registers, so each rotation here
// is the nearest such one and at most four single-bit steps.
#include "../internal/avr.inc"
#include "sha512.h"

// Three words in registers.
sum = 2
sigma = 10
word = 18

// Offsets of the working variables from Y.
A = 0
B = 8
C = 16
D = 24
E = 32
F = 40
G = 48
H = 56

.macro load to, pointer, offset
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7
        ldd \to + \i, \pointer + \offset + \i
    .endr
.endm

// One byte of a 64-bit addition. Loads and logic leave the carry alone.
.macro add_byte i, to, from
    .if \i == 0
        add \to, \from
    .else
        adc \to, \from
    .endif
.endm

.macro add_from read, pointer
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7
        \read r0, \pointer
        add_byte \i, sum+\i, r0
    .endr
.endm

.macro rotate_left x, bits
    .rept \bits
        lsl \x
        .irp i, 1, 2, 3, 4, 5, 6, 7
            rol \x + \i
        .endr
        adc \x, r1
    .endr
.endm

.macro rotate_right x, bits
    .rept \bits
        mov r0, \x
        lsr r0
        .irp i, 7, 6, 5, 4, 3, 2, 1, 0
            ror \x + \i
        .endr
    .endr
.endm

// The first term of a sigma: `word` rotated by some bits, and then right by whole bytes.
.macro begin_sigma rotate, bits, bytes
    .irp i, 0, 2, 4, 6
        movw sigma + \i, word + \i
    .endr
    \rotate sigma, \bits
    .Llowest = \bytes  // the register of sigma that holds its lowest byte
.endm

// Another term: `word` as it now stands, rotated right by whole bytes.
.macro mix bytes
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7
        eor sigma + (\i + .Llowest) % 8, word + (\i + \bytes) % 8
    .endr
.endm

// After `mix 1`, take back the bits that wrapped around, which makes the term a shift.
.macro unwrap bits
    mov XL, word
    andi XL, \bits
    eor sigma + (7 + .Llowest) % 8, XL
.endm

.macro add_sigma
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7
        add_byte \i, sum+\i, sigma+(\i+.Llowest)%8
    .endr
.endm

function sntrup_sha512_compress
    save_through 17
    movw YL, r24
    add_constant pair_y, SHA512_SCHEDULE  // w[t - 16]
    movw ZL, YL
    add_constant pair_z, 72               // w[t - 7]
    ldi XH, SHA512_ROUNDS - 16
.Lschedule:
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7
        ld sum + \i, Y+
    .endr
    add_from ld, Z+

    load word, Y, 0                 // w[t - 15]
    begin_sigma rotate_right, 1, 0  // 1
    mix 1                           // 8
    rotate_left word, 1
    mix 1                           // 7
    unwrap 0xfe
    add_sigma

    load word, Z, 32                // w[t - 2]
    begin_sigma rotate_right, 3, 2  // 19
    rotate_left word, 2
    mix 1                           // 6
    unwrap 0xfc
    rotate_left word, 1
    mix 0                           // 61
    add_sigma

    .irp i, 0, 1, 2, 3, 4, 5, 6, 7
        std Z + 48 + \i, sum + \i
    .endr
    dec XH
    breq 1f
    rjmp .Lschedule

    // Y is at w[64]. Copy the state to the top of the window, from the back.
1:  movw XL, YL
    add_constant pair_x, -512
    movw ZL, XL
    add_constant pair_y, 128+8*SHA512_ROUNDS+64
    ldi word, 64
2:  ld r0, -Z
    st -Y, r0
    dec word
    brne 2b

    ldi ZL, lo8(sntrup_sha512_constants)
    ldi ZH, hi8(sntrup_sha512_constants)
.Lround:
    load sum, Y, H
    add_from ld, X+
    add_from lpm, Z+

    load word, Y, E
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7  // g ^ (e & (f ^ g))
        ldd r0, Y + F + \i
        ldd sigma, Y + G + \i
        eor r0, sigma
        and r0, word + \i
        eor r0, sigma
        add_byte \i, sum+\i, r0
    .endr
    begin_sigma rotate_left, 2, 2   // 14
    rotate_right word, 1
    mix 5                           // 41
    rotate_right word, 1
    mix 2                           // 18
    add_sigma

    .irp i, 0, 1, 2, 3, 4, 5, 6, 7
        ldd r0, Y + D + \i
        add_byte \i, r0, sum+\i
        std Y + D + \i, r0
    .endr

    load word, Y, A
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7  // a ^ ((a ^ b) & (a ^ c))
        ldd r0, Y + B + \i
        ldd sigma, Y + C + \i
        eor r0, word + \i
        eor sigma, word + \i
        and r0, sigma
        eor r0, word + \i
        add_byte \i, sum+\i, r0
    .endr
    begin_sigma rotate_right, 2, 4  // 34
    rotate_left word, 1
    mix 5                           // 39
    rotate_left word, 3
    mix 4                           // 28
    add_sigma

    .irp i, 7, 6, 5, 4, 3, 2, 1, 0
        st -Y, sum + \i
    .endr
    // The window's bottom follows the schedule, so the two pointers meet after the last round.
    cp XL, YL
    cpc XH, YH
    breq 3f
    rjmp .Lround

3:  movw ZL, YL
    add_constant pair_z, -SHA512_WINDOW
    ldi word, 8
4:  load sum, Z, 0
    add_from ld, Y+
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7
        st Z+, sum + \i
    .endr
    dec word
    brne 4b

    restore_through 17
    ret
end_function sntrup_sha512_compress
