// Streamlined NTRU Prime, as in round 3 of NIST's process. Compile the library and its callers
// with the same -DSNTRUP_P=653, 761 or 857.
#ifndef SNTRUP_H
#define SNTRUP_H

#if !defined(SNTRUP_P)
#error "choose a parameter set with -DSNTRUP_P=653, 761 or 857"
#elif SNTRUP_P == 653
#define CRYPTO_ALGNAME "sntrup653"
#define CRYPTO_PUBLICKEYBYTES 994
#define CRYPTO_SECRETKEYBYTES 1518
#define CRYPTO_CIPHERTEXTBYTES 897
#elif SNTRUP_P == 761
#define CRYPTO_ALGNAME "sntrup761"
#define CRYPTO_PUBLICKEYBYTES 1158
#define CRYPTO_SECRETKEYBYTES 1763
#define CRYPTO_CIPHERTEXTBYTES 1039
#elif SNTRUP_P == 857
#define CRYPTO_ALGNAME "sntrup857"
#define CRYPTO_PUBLICKEYBYTES 1322
#define CRYPTO_SECRETKEYBYTES 1999
#define CRYPTO_CIPHERTEXTBYTES 1184
#else
#error "SNTRUP_P must be 653, 761 or 857"
#endif
#define CRYPTO_BYTES 32

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Yours to define: fill the buffer from a cryptographic source and return 0, or fail with any
// other value.
int randombytes(uint8_t *buffer, size_t n);

// These two return 0, or -1 with their outputs zeroed if randombytes failed. Here and below,
// buffers must not overlap.
int crypto_kem_keypair(uint8_t *pk, uint8_t *sk);
int crypto_kem_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk);

// Always returns 0: a bad ciphertext gives an unrelated secret.
int crypto_kem_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk);

#ifdef __cplusplus
}
#endif
#endif
#endif
