// Secrets that arrive by other ways than a register, and code that runs before the call.
#include <avr/pgmspace.h>
#include <stddef.h>
#include <stdint.h>

#include "spin.h"

// The two wide arguments fill r10 to r25 and `a` takes r8, so `b` and `c` are on the stack.
uint8_t stack_arguments(uint64_t wide, uint64_t wider, uint8_t a, uint8_t b, uint8_t c) {
    spin(b);
    return (uint8_t)wide ^ (uint8_t)wider ^ a ^ c;
}

uint8_t key;
uint8_t rounds = 3;

uint8_t spin_on_key(void) {
    spin(key);
    return rounds;
}

uint8_t spin_on_rounds(void) {
    spin(rounds);
    return key;
}

uint8_t leftover __attribute__((section(".noinit")));

void spin_on_leftover(void) { spin(leftover); }

// It is slow for a large seed, and leaves a secret byte and a constant one.
void make_schedule(uint8_t schedule[2], uint8_t seed) {
    spin(seed);
    schedule[0] = seed ^ 0x36;
    schedule[1] = 4;
}

uint8_t spin_on_entry(const uint8_t schedule[2], uint8_t index) {
    spin(schedule[index]);
    return schedule[0];
}

static const uint8_t squares[16] PROGMEM = {0,  1,  4,   9,   16,  25,  36,  49,
                                            64, 81, 100, 121, 144, 169, 196, 225};

uint8_t flash_lookup(uint8_t s) { return pgm_read_byte(&squares[s & 15]); }

void randombytes(uint8_t *buffer, size_t length);

uint8_t blind(uint8_t x) {
    uint8_t noise;
    randombytes(&noise, 1);
    return x ^ noise;
}

void random_delay(void) {
    uint8_t noise;
    randombytes(&noise, 1);
    spin(noise);
}

// Weak, so that no compiler inlines it: the suite declassifies what it returns.
__attribute__((weak)) uint8_t is_rejected(uint8_t candidate) { return candidate & 0x80; }

uint8_t rejection_sample(void) {
    uint8_t candidate;
    do randombytes(&candidate, 1);
    while (is_rejected(candidate));
    return candidate;
}
