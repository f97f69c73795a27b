// The 16 parameter sets. Choose one with -DNTRU_SET=ees443ep1, for the library and its callers.
// Macros only: the assembly kernels include this file too.
#ifndef NTRUENCRYPT_PARAMS_H
#define NTRUENCRYPT_PARAMS_H

// A set is in product form when df2 is not 0. Lengths are in bytes, and `hash` is the digest's: 20
// for SHA-1, 32 for SHA-256. The last three columns are the fewest candidates (for F or r, and for
// g) and mask bytes with which rejection sampling runs short with probability below 2^-128.
// clang-format off
//                             N  df1 df2 df3   dg  dm0   b  msg   c hash    OID hTr  F,r     g mask
#define NTRU_ROW_ees401ep1   401, 113,  0,  0, 133, 113, 14,  60, 11, 20, 0x0204, 14, 608,  818, 140
#define NTRU_ROW_ees449ep1   449, 134,  0,  0, 149, 134, 16,  67,  9, 20, 0x0303, 16, 829, 1007, 151
#define NTRU_ROW_ees677ep1   677, 157,  0,  0, 225, 157, 24, 101, 11, 32, 0x0503, 24, 659, 1183, 207
#define NTRU_ROW_ees1087ep2 1087, 120,  0,  0, 362, 120, 32, 170, 13, 32, 0x0603, 32, 440, 1859, 303
#define NTRU_ROW_ees541ep1   541,  49,  0,  0, 180,  49, 14,  86, 12, 20, 0x0205, 14, 220, 1088, 174
#define NTRU_ROW_ees613ep1   613,  55,  0,  0, 204,  55, 16,  97, 11, 20, 0x0304, 16, 251, 1235, 191
#define NTRU_ROW_ees887ep1   887,  81,  0,  0, 295,  81, 24, 141, 10, 32, 0x0504, 24, 351, 1706, 256
#define NTRU_ROW_ees1171ep1 1171, 106,  0,  0, 390, 106, 32, 186, 12, 32, 0x0604, 32, 435, 2160, 323
#define NTRU_ROW_ees659ep1   659,  38,  0,  0, 219,  38, 14, 108, 11, 20, 0x0206, 14, 154, 1196, 202
#define NTRU_ROW_ees761ep1   761,  42,  0,  0, 253,  42, 16, 125, 12, 20, 0x0305, 16, 179, 1397, 227
#define NTRU_ROW_ees1087ep1 1087,  63,  0,  0, 362,  63, 24, 178, 13, 32, 0x0505, 24, 240, 1859, 303
#define NTRU_ROW_ees1499ep1 1499,  79,  0,  0, 499,  79, 32, 247, 13, 32, 0x0605, 32, 288, 2463, 398
#define NTRU_ROW_ees401ep2   401,   8,  8,  6, 133, 101, 14,  60, 11, 20, 0x0210, 14,  89,  818, 140
#define NTRU_ROW_ees443ep1   443,   9,  8,  5, 148, 115, 32,  49,  9, 32, 0x0311, 16, 128, 1027, 150
#define NTRU_ROW_ees587ep1   587,  10, 10,  8, 196, 157, 32,  76, 11, 32, 0x0511, 24, 149, 1265, 185
#define NTRU_ROW_ees743ep1   743,  11, 11, 15, 247, 204, 32, 106, 13, 32, 0x0610, 32, 114, 1262, 222
// clang-format on

// An unknown name expands to no row, which leaves zeros in its columns.
#define NTRU_JOIN(a, b) a##b
#define NTRU_ROW(set) NTRU_JOIN(NTRU_ROW_, set)
#define NTRU_APPLY(pick, ...) pick(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
#define NTRU_COLUMN(k) NTRU_APPLY(NTRU_PICK_##k, NTRU_ROW(NTRU_SET))
#define NTRU_PICK_0(a, ...) a
#define NTRU_PICK_1(a, b, ...) b
#define NTRU_PICK_2(a, b, c, ...) c
#define NTRU_PICK_3(a, b, c, d, ...) d
#define NTRU_PICK_4(a, b, c, d, e, ...) e
#define NTRU_PICK_5(a, b, c, d, e, f, ...) f
#define NTRU_PICK_6(a, b, c, d, e, f, g, ...) g
#define NTRU_PICK_7(a, b, c, d, e, f, g, h, ...) h
#define NTRU_PICK_8(a, b, c, d, e, f, g, h, i, ...) i
#define NTRU_PICK_9(a, b, c, d, e, f, g, h, i, j, ...) j
#define NTRU_PICK_10(a, b, c, d, e, f, g, h, i, j, k, ...) k
#define NTRU_PICK_11(a, b, c, d, e, f, g, h, i, j, k, l, ...) l
#define NTRU_PICK_12(a, b, c, d, e, f, g, h, i, j, k, l, m, ...) m
#define NTRU_PICK_13(a, b, c, d, e, f, g, h, i, j, k, l, m, n, ...) n
#define NTRU_PICK_14(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, ...) o

#define NTRU_N NTRU_COLUMN(0)
#define NTRU_DF1 NTRU_COLUMN(1)
#define NTRU_DF2 NTRU_COLUMN(2)
#define NTRU_DF3 NTRU_COLUMN(3)
#define NTRU_DG NTRU_COLUMN(4)
#define NTRU_DM0 NTRU_COLUMN(5)
#define NTRU_B_BYTES NTRU_COLUMN(6)
#define NTRU_MAX_MESSAGE_BYTES NTRU_COLUMN(7)
#define NTRU_CANDIDATE_BITS NTRU_COLUMN(8)
#define NTRU_HASH_BYTES NTRU_COLUMN(9)
#define NTRU_OID NTRU_COLUMN(10)
#define NTRU_H_TRUNC_BYTES NTRU_COLUMN(11)
#define NTRU_SHAPED_CANDIDATES NTRU_COLUMN(12)
#define NTRU_G_CANDIDATES NTRU_COLUMN(13)
#define NTRU_MASK_CANDIDATES NTRU_COLUMN(14)

#if NTRU_DF1 == 0
#error "define NTRU_SET as one of the sets in ntruencrypt_params.h, such as -DNTRU_SET=ees443ep1"
#endif

#define NTRU_PRODUCT_FORM (NTRU_DF2 != 0)
#define NTRU_POSITIONS (2 * (NTRU_DF1 + NTRU_DF2 + NTRU_DF3))

// A private key holds F as its positions, unless five trits to a byte are shorter.
#define NTRU_INDEX_BITS (NTRU_N < 512 ? 9 : NTRU_N < 1024 ? 10 : 11)
#define NTRU_INDEX_BYTES ((NTRU_POSITIONS * NTRU_INDEX_BITS + 7) / 8)
#define NTRU_TRIT_BYTES ((NTRU_N + 4) / 5)
#define NTRU_KEY_HAS_INDICES (NTRU_PRODUCT_FORM || NTRU_INDEX_BYTES <= NTRU_TRIT_BYTES)
#define NTRU_F_BYTES (NTRU_KEY_HAS_INDICES ? NTRU_INDEX_BYTES : NTRU_TRIT_BYTES)

#define NTRU_HEADER_BYTES 5
#define NTRU_CIPHERTEXT_BYTES ((11 * NTRU_N + 7) / 8)
#define NTRU_PUBLIC_KEY_BYTES (NTRU_HEADER_BYTES + NTRU_CIPHERTEXT_BYTES)
#define NTRU_PRIVATE_KEY_BYTES (NTRU_PUBLIC_KEY_BYTES + NTRU_F_BYTES)

#endif
