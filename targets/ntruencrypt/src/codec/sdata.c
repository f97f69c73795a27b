#include "../ct.h"
#include "../hash/hash.h"
#include "codec.h"

void ntru_write_sdata(uint8_t *sdata, const uint8_t padded[NTRU_PADDED_BYTES], uint8_t length,
                      const uint8_t *packed_h) {
    *sdata++ = 0;
    *sdata++ = NTRU_OID >> 8;
    *sdata++ = NTRU_OID & 0xff;
    memcpy(sdata, padded + NTRU_MESSAGE_AT, length);
    memcpy(sdata + length, padded, NTRU_B_BYTES);
    memcpy(sdata + length + NTRU_B_BYTES, packed_h, NTRU_H_TRUNC_BYTES);
}

void ntru_hash_sdata(uint8_t digest[NTRU_HASH_BYTES], const uint8_t padded[NTRU_PADDED_BYTES],
                     uint8_t length, const uint8_t *packed_h) {
    uint8_t sdata[NTRU_SDATA_BYTES(NTRU_MAX_MESSAGE_BYTES)];
    ntru_write_sdata(sdata, padded, length, packed_h);
    ntru_hash(digest, sdata, NTRU_SDATA_BYTES(length));
    wipe(sdata, sizeof sdata);
}
