// Sizes of the working buffers. Macros only: the assembly kernels include this file too.
#ifndef NTRU_SIZES_H
#define NTRU_SIZES_H

#include "../include/ntruencrypt_params.h"

// A buffer that takes stores at a secret index has a power of two of slots, and the index is masked
// to it. That keeps the store inside by the index's known bits alone, which a prover can follow.
#define NTRU_SLOTS(n)     \
    ((n) <= 64     ? 64   \
     : (n) <= 128  ? 128  \
     : (n) <= 256  ? 256  \
     : (n) <= 512  ? 512  \
     : (n) <= 1024 ? 1024 \
                   : 2048)
#define NTRU_COEFFICIENT_SLOTS NTRU_SLOTS(NTRU_N)
#define NTRU_POSITION_SLOTS NTRU_SLOTS(NTRU_POSITIONS + 1)  // one more takes dropped candidates

// Kernels work on blocks of up to this many coefficients, so a polynomial has as many spare ones.
#define NTRU_SPARE 10
#define NTRU_POLY_WORDS (NTRU_N + NTRU_SPARE)

// A polynomial modulo 2, lowest coefficient in the lowest bit, with room for x^N.
#define NTRU_BIT_BYTES (NTRU_N / 8 + 1)

// The padded message is b, a length byte, the message and zeros. A group is 3 bytes or 16 trits.
#define NTRU_GROUPS ((NTRU_N + 15) / 16)
#define NTRU_PADDED_BYTES (3 * NTRU_GROUPS)
#define NTRU_LENGTH_AT NTRU_B_BYTES
#define NTRU_MESSAGE_AT (NTRU_B_BYTES + 1)

#endif
