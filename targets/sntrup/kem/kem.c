// The three operations, the same for every variant.
#include "kem.h"

#include "../hash/sha512.h"
#include "../verify/verify.h"

// The fields of a secret key.
enum {
    SK_F = 0,
    SK_G_INVERSE = SK_F + SMALL_BYTES,
    SK_PUBLIC_KEY = SK_G_INVERSE + SMALL_BYTES,
    SK_RHO = SK_PUBLIC_KEY + CRYPTO_PUBLICKEYBYTES,
    SK_KEY_HASH = SK_RHO + SMALL_BYTES,
};

// The byte that each hash begins with.
enum { REJECTED, ACCEPTED, CONFIRMATION, INPUT, PUBLIC_KEY };

static void hash(uint8_t out[HASH_BYTES], uint8_t purpose, const uint8_t *in, size_t n) {
    sntrup_sha512(out, HASH_BYTES, &purpose, 1, in, n);
}

// Two hashes begin with their purpose and the hash of the encoded r, which `head` holds after it.
#define HEAD_BYTES (1 + HASH_BYTES)

static void hash_with(uint8_t out[HASH_BYTES], uint8_t purpose, uint8_t head[HEAD_BYTES],
                      const uint8_t *in, size_t n) {
    head[0] = purpose;
    sntrup_sha512(out, HASH_BYTES, head, HEAD_BYTES, in, n);
}

// What encapsulation works on, and decapsulation again to check a ciphertext. Values that are never
// needed together share their memory.
struct workspace {
    uint8_t head[HEAD_BYTES];
    uint8_t encoded_r[SMALL_BYTES];
    union {
        int8_t r[P];
        uint8_t ciphertext[CRYPTO_CIPHERTEXTBYTES];
    };
    union {
        uint16_t a[P];
        int8_t g_inverse[P];
    };
};

// From r to the ciphertext; also fills encoded_r and head.
static void seal(struct workspace *space, const uint8_t *pk, const uint8_t key_hash[HASH_BYTES]) {
    sntrup_small_encode(space->encoded_r, space->r);
    sntrup_rq_decode(space->a, pk);
    sntrup_rq_mul(space->a, space->r);
    sntrup_rounded_encode(space->ciphertext, space->a);
    hash(space->head + 1, INPUT, space->encoded_r, SMALL_BYTES);
    hash_with(space->ciphertext + ROUNDED_BYTES, CONFIRMATION, space->head, key_hash, HASH_BYTES);
}

struct key_workspace {
    int8_t g[P];
    int8_t small[P];  // 1 / g, then f
    uint16_t h[P];
};

static int generate(uint8_t *pk, uint8_t *sk, struct key_workspace *space) {
    // Whether a candidate is invertible may show: a discarded one says nothing about the next.
    do {
        if (sntrup_sample_small(space->g) != 0) return -1;
    } while (!sntrup_r3_invert(space->small, space->g));
    sntrup_small_encode(sk + SK_G_INVERSE, space->small);

    if (sntrup_key_generate(sk + SK_F, space->small) != 0) return -1;
    sntrup_rq_invert3(space->h, space->small);
    sntrup_rq_mul(space->h, space->g);
    sntrup_rq_encode(pk, space->h);

    memcpy(sk + SK_PUBLIC_KEY, pk, CRYPTO_PUBLICKEYBYTES);
    hash(sk + SK_KEY_HASH, PUBLIC_KEY, pk, CRYPTO_PUBLICKEYBYTES);
    return randombytes(sk + SK_RHO, SMALL_BYTES) == 0 ? 0 : -1;
}

int crypto_kem_keypair(uint8_t *pk, uint8_t *sk) {
    struct key_workspace space;
    int status = generate(pk, sk, &space);
    if (status != 0) {
        wipe(pk, CRYPTO_PUBLICKEYBYTES);
        wipe(sk, CRYPTO_SECRETKEYBYTES);
    }
    wipe(&space, sizeof space);
    return status;
}

int crypto_kem_enc(uint8_t *ct, uint8_t *ss, const uint8_t *pk) {
    struct workspace space;
    int status = sntrup_sample_short(space.r);
    if (status == 0) {
        uint8_t key_hash[HASH_BYTES];
        hash(key_hash, PUBLIC_KEY, pk, CRYPTO_PUBLICKEYBYTES);
        seal(&space, pk, key_hash);
        memcpy(ct, space.ciphertext, CRYPTO_CIPHERTEXTBYTES);
        hash_with(ss, ACCEPTED, space.head, ct, CRYPTO_CIPHERTEXTBYTES);
    } else {
        wipe(ct, CRYPTO_CIPHERTEXTBYTES);
        wipe(ss, CRYPTO_BYTES);
    }
    wipe(&space, sizeof space);
    return status;
}

static void recover_r(struct workspace *space, const uint8_t *ct, const uint8_t *sk) {
    sntrup_rounded_decode(space->a, ct);
    sntrup_key_multiply(space->a, sk + SK_F, space->r);
    for (size_t i = 0; i < P; i++) {
        // The centred value of 3a, plus (q - 1) / 2, which is 0 mod 3.
        space->r[i] = centre_mod3(sntrup_modq((uint16_t)(3 * space->a[i] + HALF_Q)));
    }
    sntrup_small_decode(space->g_inverse, sk + SK_G_INVERSE);
    sntrup_r3_mul(space->r, space->g_inverse);

    uint8_t *fallback = (uint8_t *)space->a;
    memset(fallback, 1, WEIGHT);
    memset(fallback + WEIGHT, 0, P - WEIGHT);
    sntrup_replace((uint8_t *)space->r, fallback, P, sntrup_weight(space->r, P, WEIGHT));
}

int crypto_kem_dec(uint8_t *ss, const uint8_t *ct, const uint8_t *sk) {
    struct workspace space;
    recover_r(&space, ct, sk);
    seal(&space, sk + SK_PUBLIC_KEY, sk + SK_KEY_HASH);
    uint8_t rejected = sntrup_compare(space.ciphertext, ct, CRYPTO_CIPHERTEXTBYTES);
    sntrup_replace(space.encoded_r, sk + SK_RHO, SMALL_BYTES, rejected);
    hash(space.head + 1, INPUT, space.encoded_r, SMALL_BYTES);
    hash_with(ss, (uint8_t)(ACCEPTED + rejected), space.head, ct, CRYPTO_CIPHERTEXTBYTES);
    wipe(&space, sizeof space);
    return 0;
}
