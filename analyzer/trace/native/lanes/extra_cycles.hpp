// What each lane's count differs by from its group's, modulo 2^64.
#pragma once

#include <array>

#include "lanes/groups.hpp"

namespace avrleak {
namespace {  // NOLINT(cert-dcl59-cpp): each width is compiled for its own instruction set

// Arms mostly differ by a cycle or two, so such savings gather in a vector while a byte holds them.
template <class Lanes, size_t kLanes>
class ExtraCycles {
  public:
    uint64_t operator[](size_t lane) const { return settled_[lane] - saved_[lane]; }
    void add(size_t lane, int cycles) { settled_[lane] += uint64_t(cycles); }

    // The lanes of `mask` took so many cycles less than their group counts.
    AVRLEAK_INLINE void save(const Lanes &mask, uint64_t cycles) {
        if (cycles > room_) return settle(copied(mask), cycles);
        room_ -= cycles;
        saved_ = saved_ + (mask & Lanes::constant(uint8_t(cycles)));
    }

  private:
    AVRLEAK_NOINLINE void settle(const Lanes &mask, uint64_t cycles) {
        for (size_t lane = 0; lane < kLanes; ++lane)
            settled_[lane] -= saved_[lane] + (cycles & -uint64_t(mask[lane] & 1));
        saved_ = Lanes::constant(0);
        room_ = UINT8_MAX;
    }

    Lanes saved_{};
    uint64_t room_ = UINT8_MAX;
    std::array<uint64_t, kLanes> settled_{};
};

}  // namespace
}  // namespace avrleak
