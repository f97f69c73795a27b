// Each sampler examines a fixed number of candidates. It stores every one at the next free slot,
// and only a candidate that is kept moves that slot on.
#include "../codec/codec.h"
#include "../ct.h"
#include "sample.h"

// The next candidate modulo N. `usable` becomes a mask: whether it was below the limit.
NTRU_INLINE uint16_t next_position(ntru_stream *stream, uint8_t *usable) {
    uint16_t candidate = ntru_stream_candidate(stream);
    *usable = below_mask(candidate, NTRU_CANDIDATE_LIMIT);
    if (8 * NTRU_N < 1 << NTRU_CANDIDATE_BITS) candidate = reduce_once16(candidate, 8 * NTRU_N);
    if (4 * NTRU_N < 1 << NTRU_CANDIDATE_BITS) candidate = reduce_once16(candidate, 4 * NTRU_N);
    if (2 * NTRU_N < 1 << NTRU_CANDIDATE_BITS) candidate = reduce_once16(candidate, 2 * NTRU_N);
    return slot(reduce_once16(candidate, NTRU_N), NTRU_COEFFICIENT_SLOTS);
}

void ntru_sample_shaped(uint16_t positions[NTRU_POSITION_SLOTS],
                        const uint8_t digest[NTRU_HASH_BYTES]) {
    // Which sparse polynomial took each position last, so nothing is cleared at a secret moment.
    uint8_t owners[NTRU_COEFFICIENT_SLOTS];
    ntru_stream stream;
    uint16_t count = 0;
    memset(owners, 0, NTRU_N);
    memset(positions, 0, NTRU_POSITIONS * sizeof *positions);
    ntru_stream_start(&stream, digest);
    for (uint16_t i = 0; i < NTRU_SHAPED_CANDIDATES; i++) {
        uint8_t keep, owner = 3;
        uint16_t position = next_position(&stream, &keep);
        if (NTRU_PRODUCT_FORM) {
            owner += below_mask(count, 2 * NTRU_DF1);
            owner += below_mask(count, 2 * (NTRU_DF1 + NTRU_DF2));
        }
        keep &= nonzero_mask(owners[position] ^ owner) & below_mask(count, NTRU_POSITIONS);
        owners[position] = select8(keep, owner, owners[position]);
        positions[slot(count, NTRU_POSITION_SLOTS)] = position;
        count += hide8(keep & 1);
    }
    positions[NTRU_POSITIONS] = 0;  // the dropped candidates' last slot
    wipe(owners, NTRU_N);
    wipe(&stream, sizeof stream);
}

void ntru_sample_g(uint8_t trits[NTRU_COEFFICIENT_SLOTS], const uint8_t digest[NTRU_HASH_BYTES]) {
    ntru_stream stream;
    uint16_t count = 0;
    memset(trits, 0, NTRU_N);
    ntru_stream_start(&stream, digest);
    for (uint16_t i = 0; i < NTRU_G_CANDIDATES; i++) {
        uint8_t keep;
        uint8_t *trit = trits + next_position(&stream, &keep);
        keep &= (uint8_t)~nonzero_mask(*trit) & below_mask(count, 2 * NTRU_DG + 1);
        *trit |= keep & (uint8_t)(2 + below_mask(count, NTRU_DG + 1));
        count += hide8(keep & 1);
    }
    wipe(&stream, sizeof stream);
}

void ntru_sample_mask(uint8_t trits[5 * NTRU_TRIT_BYTES], const uint8_t digest[NTRU_HASH_BYTES]) {
    uint8_t kept[NTRU_SLOTS(NTRU_MASK_CANDIDATES)];
    ntru_stream stream;
    uint16_t count = 0;
    memset(kept, 0, NTRU_TRIT_BYTES);
    ntru_stream_start(&stream, digest);
    for (uint16_t i = 0; i < NTRU_MASK_CANDIDATES; i++) {
        uint8_t byte = ntru_stream_byte(&stream);
        kept[slot(count, sizeof kept)] = byte;
        count += hide8(below_mask(byte, 243) & 1);
    }
    ntru_unpack_trits(trits, kept, NTRU_TRIT_BYTES);
    wipe(kept, NTRU_MASK_CANDIDATES);
    wipe(&stream, sizeof stream);
}
