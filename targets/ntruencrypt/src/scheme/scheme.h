// The steps that key generation, encryption and decryption share.
#ifndef NTRU_SCHEME_H
#define NTRU_SCHEME_H

#include "../../include/ntruencrypt.h"
#include "../codec/codec.h"
#include "../ct.h"
#include "../ring/ring.h"
#include "../sample/sample.h"

enum { NTRU_PUBLIC_TAG = 1, NTRU_PRIVATE_TAG = 2 };

// A polynomial whose space is used for trits once it has served.
typedef union {
    uint16_t poly[NTRU_POLY_WORDS];
    uint8_t trits[2 * NTRU_POLY_WORDS];
} ntru_buffer;

void ntru_write_header(uint8_t *key, uint8_t tag);

// Looks only at what is public: the header, and the unused bits after h.
uint8_t ntru_is_own_key(const uint8_t *key, uint8_t tag);

// The mask that belongs to R = r * h.
void ntru_derive_mask(uint8_t mask[5 * NTRU_TRIT_BYTES], const uint16_t big_r[NTRU_POLY_WORDS]);

// poly += factor * trits, where 2 counts as -1.
void ntru_add_to_poly(uint16_t poly[NTRU_POLY_WORDS], const uint8_t trits[NTRU_N], uint16_t factor);

// Each returns its argument, a mask, on which the caller then branches. They are functions so that
// suite.toml can declassify these two bits in the very code that ships.
uint8_t ntru_reveal_retry(uint8_t mask);
uint8_t ntru_reveal_invertible(uint8_t mask);

#endif
