// void ntru_mod3(uint8_t *trits, const int16_t *values, uint16_t count)
//
// 256, 16 and 4 are all 1 modulo 3, so digit sums and end-around carries keep the remainder.
#include "../avr.inc"

#define ZERO 1
#define SUM 18
#define DIGIT 19
#define COUNT 24

function ntru_mod3
    movw XL, 24
    movw ZL, 22
    movw COUNT, 20
    rjmp 2f
1:  ld SUM, Z+
    ld DIGIT, Z+
    subi DIGIT, -6  // adds 1536, a multiple of 3, so the high byte is 2..9
    add SUM, DIGIT
    adc SUM, ZERO
    mov DIGIT, SUM  // the high nibble becomes the sum of both, with its end-around carry
    swap DIGIT
    add SUM, DIGIT
    swap SUM
    mov DIGIT, SUM  // then the two pairs of bits in that nibble
    lsr DIGIT
    lsr DIGIT
    andi DIGIT, 3
    andi SUM, 3
    add SUM, DIGIT  // at most 6
    .rept 2
    subi SUM, 3
    sbc DIGIT, DIGIT
    andi DIGIT, 3
    add SUM, DIGIT
    .endr
    st X+, SUM
2:  sbiw COUNT, 1
    brcc 1b
    ret
    .size ntru_mod3, . - ntru_mod3
