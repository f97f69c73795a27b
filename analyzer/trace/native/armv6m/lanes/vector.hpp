// A word for each lane. Included once for each vector width, with AVRLEAK_VECTOR_BYTES set.
#pragma once

#include "lanes/groups.hpp"

namespace avrleak::armv6m {
namespace {  // NOLINT(cert-dcl59-cpp): each width is compiled for its own instruction set

constexpr size_t kVectors = 4, kInVector = AVRLEAK_VECTOR_BYTES / 4, kLanes = kVectors * kInVector;
using Vector [[gnu::vector_size(AVRLEAK_VECTOR_BYTES)]] = uint32_t;
using SignedVector [[gnu::vector_size(AVRLEAK_VECTOR_BYTES)]] = int32_t;

struct Lanes {
    Vector part[kVectors];

    static AVRLEAK_INLINE Lanes constant(uint32_t value) {
        Lanes result;
        AVRLEAK_EACH_VECTOR(i) result.part[i] = Vector{} + value;
        return result;
    }
    AVRLEAK_INLINE uint32_t &operator[](size_t lane) {
        return reinterpret_cast<uint32_t *>(part)[lane];
    }
    AVRLEAK_INLINE uint32_t operator[](size_t lane) const {
        return reinterpret_cast<const uint32_t *>(part)[lane];
    }
};

// A set flag is -1.
// clang-format off
AVRLEAK_LANEWISE(operator&(const Lanes &a, const Lanes &b), a.part[i] & b.part[i])
AVRLEAK_LANEWISE(operator|(const Lanes &a, const Lanes &b), a.part[i] | b.part[i])
AVRLEAK_LANEWISE(operator^(const Lanes &a, const Lanes &b), a.part[i] ^ b.part[i])
AVRLEAK_LANEWISE(operator+(const Lanes &a, const Lanes &b), a.part[i] + b.part[i])
AVRLEAK_LANEWISE(operator~(const Lanes &a), ~a.part[i])
AVRLEAK_LANEWISE(copied(const Lanes &a), a.part[i])
AVRLEAK_LANEWISE(is_zero(const Lanes &a), a.part[i] == 0)
AVRLEAK_LANEWISE(spread(const Lanes &a, unsigned n), SignedVector(a.part[i] << (31 - n)) >> 31)
AVRLEAK_LANEWISE(shift_left(const Lanes &a, unsigned n), a.part[i] << n)
AVRLEAK_LANEWISE(shift_right(const Lanes &a, unsigned n), a.part[i] >> n)
AVRLEAK_LANEWISE(shift_right_signed(const Lanes &a, unsigned n), SignedVector(a.part[i]) >> n)
AVRLEAK_LANEWISE(sign_extend(const Lanes &a, unsigned bits), SignedVector(a.part[i] << (32 - bits)) >> (32 - bits))
AVRLEAK_LANEWISE(shift_left_by(const Lanes &a, const Lanes &n), a.part[i] << (n.part[i] & 31) & Vector(n.part[i] < 32))
AVRLEAK_LANEWISE(shift_right_by(const Lanes &a, const Lanes &n), a.part[i] >> (n.part[i] & 31) & Vector(n.part[i] < 32))
AVRLEAK_LANEWISE(shift_right_signed_by(const Lanes &a, const Lanes &n), SignedVector(a.part[i]) >> ((SignedVector(n.part[i]) | (n.part[i] > 31)) & 31))
AVRLEAK_LANEWISE(sum(const Lanes &a, const Lanes &b, const Lanes &carry), a.part[i] + b.part[i] - carry.part[i])
AVRLEAK_LANEWISE(difference(const Lanes &a, const Lanes &b, const Lanes &borrow), a.part[i] - b.part[i] + borrow.part[i])
AVRLEAK_LANEWISE(product(const Lanes &a, const Lanes &b), a.part[i] * b.part[i])
// clang-format on

AVRLEAK_INLINE Lanes carry_of(const Lanes &a, const Lanes &b, const Lanes &carry) {
    return spread((a & b) | ((a | b) & ~sum(a, b, carry)), 31);
}
AVRLEAK_INLINE Lanes borrow_of(const Lanes &a, const Lanes &b, const Lanes &borrow) {
    return spread((~a & b) | ((~a | b) & difference(a, b, borrow)), 31);
}

// The lanes in which a flag is set.
AVRLEAK_INLINE LaneSet lanes_of(const Lanes &flag) {
    LaneSet set = 0;
#if AVRLEAK_VECTOR_BYTES == 32
    AVRLEAK_EACH_VECTOR(i)
    set |= LaneSet(_mm256_movemask_ps(__m256(flag.part[i]))) << kInVector * i;
#elif defined(__SSE2__)
    AVRLEAK_EACH_VECTOR(i) set |= LaneSet(_mm_movemask_ps(__m128(flag.part[i]))) << kInVector * i;
#else
    const Lanes stored = flag;
    for (size_t lane = 0; lane < kLanes; ++lane) set |= LaneSet(stored[lane] & 1) << lane;
#endif
    return set;
}

}  // namespace
}  // namespace avrleak::armv6m
