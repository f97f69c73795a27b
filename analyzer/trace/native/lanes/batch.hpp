// The state of 64 runs, and of a group of them that takes one path.
#pragma once

#include "lanes/extra_cycles.hpp"
#include "lanes/pointers.hpp"

namespace avrleak {
namespace {  // NOLINT(cert-dcl59-cpp): each width is compiled for its own instruction set

struct Cursor {
    Lanes mask;
    LaneSet lanes;
    uint32_t pc;
    uint16_t sp;
    int depth;
    uint64_t cycles;  // each lane has these, and its own `extra`
};

struct Group : Cursor {
    OpenCalls open_calls;
};

constexpr uint32_t kPage = 128;  // cells; only the pages that a batch wrote are put back
static_assert(MemoryMap::kFirstRamCell % kPage == 0);

// What the groups of one batch share.
struct Batch {
    // The registers, and then the flags.
    static constexpr unsigned kFirstFlag = MemoryMap::kRegisterCells, kKeptApart = kFirstFlag + 8;
    using Kept = std::array<Lanes, kKeptApart>;

    const Program &program;
    uint64_t max_cycles;
    Lanes *cells;
    const Phase *phase = nullptr;
    Lanes flags[8]{};
    Lanes scratch[4]{};  // operands that are read one lane at a time

    // Of the group that runs.
    Lanes mask{};
    LaneSet lanes = 0;
    Pairs pairs{};
    Kept of_other_groups{}, of_skipping_lanes{};

    ExtraCycles<Lanes, kLanes> extra{};
    std::array<const uint8_t *, kLanes> inputs{};
    std::array<RunMarks, kLanes> marks{};
    std::array<uint32_t, MemoryMap::kMostCells / kPage + 1> is_written{};

    AVRLEAK_INLINE void note_written(uint32_t cell) { is_written[cell / kPage] = 1; }
    AVRLEAK_INLINE size_t leader() const { return __builtin_ctzll(lanes); }
    AVRLEAK_INLINE bool everywhere(const Lanes &flag) const {
        return (lanes & ~lanes_of(flag)) == 0;
    }
};

}  // namespace
}  // namespace avrleak
