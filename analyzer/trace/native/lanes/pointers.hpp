// Where the lanes' pointers lie. Code uses one pointer many times, so this is found once.
#pragma once

#include "lanes/vector.hpp"

namespace avrleak {
namespace {  // NOLINT(cert-dcl59-cpp): each width is compiled for its own instruction set

// A pointer that differs between the lanes.
struct Pointers {
    int64_t first;   // the least, which moves without wrapping round
    uint32_t width;  // from there to the greatest
    // The stretch of plain RAM about them, and each lane's byte from the cell of `first`.
    int plain_first, plain_last;
    std::array<uint32_t, kLanes> offsets;

    AVRLEAK_INLINE bool reach_plain_ram(int displacement) const {
        return first + displacement >= plain_first && first + width + displacement <= plain_last;
    }

    // The lanes of other groups must hold one of this group's pointers.
    AVRLEAK_NOINLINE void find(const Lanes &low, const Lanes &high, const MemoryMap &memory,
                               const Phase &phase) {
        uint16_t least = UINT16_MAX, greatest = 0;
        std::array<uint16_t, kLanes> addresses;
        for (size_t lane = 0; lane < kLanes; ++lane) {
            addresses[lane] = uint16_t(low[lane] | high[lane] << 8);
            least = std::min(least, addresses[lane]);
            greatest = std::max(greatest, addresses[lane]);
        }
        for (uint32_t lane = 0; lane < kLanes; ++lane)
            offsets[lane] = (addresses[lane] - least) * uint32_t{kLanes} + lane;
        first = least;
        width = greatest - least;
        const Extent plain = phase.is_start_up ? Extent{} : memory.plain_ram_about(least);
        plain_first = int(plain.start);
        plain_last = int(plain.start + plain.length) - 1;
    }

    AVRLEAK_INLINE void gather(const Lanes *cells, Lanes &into) const {
        const auto *__restrict const from = reinterpret_cast<const uint8_t *>(cells);
#if AVRLEAK_VECTOR_BYTES == 32
        // Put together in registers: a vector that is loaded from single stores waits for them all.
        using Half [[gnu::vector_size(16)]] = uint8_t;
        AVRLEAK_EACH_VECTOR(i) {
            const uint32_t *const at = &offsets[i * kVectorBytes];
            Half low{}, high{};
            _Pragma("GCC unroll 16") for (size_t lane = 0; lane < 16; ++lane) {
                low[lane] = from[at[lane]];
                high[lane] = from[at[lane + 16]];
            }
            into.part[i] = Vector(_mm256_set_m128i(__m128i(high), __m128i(low)));
        }
#else
        auto *__restrict const to = reinterpret_cast<uint8_t *>(&into);
        _Pragma("GCC unroll 64") for (size_t lane = 0; lane < kLanes; ++lane) to[lane] =
            from[offsets[lane]];
#endif
    }
    AVRLEAK_INLINE void scatter(Lanes *cells, LaneSet lanes, const Lanes &values) const {
        AVRLEAK_EACH_LANE(lane, lanes)
        reinterpret_cast<uint8_t *>(cells)[offsets[lane]] = values[lane];
    }
};

// What is known of each register pair in the lanes of the running group. `low` is its lower
// register.
class Pairs {
  public:
    // Any other answer is the value that all those lanes have. Only X, Y and Z can be `kApart`.
    static constexpr int32_t kUnknown = -1, kApart = -2;

    AVRLEAK_INLINE int32_t &operator[](unsigned low) { return known_[low / 2]; }
    AVRLEAK_INLINE Pointers &apart(unsigned low) { return apart_[(low - kXPointer) / 2]; }

    AVRLEAK_INLINE void forget(size_t either_register) { known_[either_register / 2] = kUnknown; }
    AVRLEAK_INLINE void forget_all() { known_.fill(kUnknown); }
    AVRLEAK_INLINE void copy(unsigned to, unsigned from) {
        (*this)[to] = std::max((*this)[from], kUnknown);
    }
    AVRLEAK_INLINE void move(unsigned low, int distance) {
        int32_t &known = (*this)[low];
        if (known >= 0) {
            known = uint16_t(known + distance);
        } else if (known == kApart) {
            apart(low).first += distance;
        }
    }

  private:
    std::array<int32_t, MemoryMap::kRegisterCells / 2> known_{};
    std::array<Pointers, 3> apart_{};
};

}  // namespace
}  // namespace avrleak
