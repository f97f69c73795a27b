// What the running group does for one lane after the other. Operands and results are in `scratch`.
#pragma once

#include "lanes/batch.hpp"
#include "run/phases.hpp"

namespace avrleak {
namespace {  // NOLINT(cert-dcl59-cpp): each width is compiled for its own instruction set

AVRLEAK_INLINE uint16_t address_of_lane(const Batch &batch, size_t lane, unsigned low,
                                        uint16_t displacement) {
    const unsigned high = batch.program.core.has_short_pointers ? 0 : batch.cells[low + 1][lane];
    return uint16_t((batch.cells[low][lane] | high << 8) + displacement);
}
AVRLEAK_INLINE uint32_t spilled_far(const Batch &batch, size_t lane) {
    return batch.scratch[0][lane] | batch.scratch[1][lane] << 8 | batch.scratch[2][lane] << 16;
}
AVRLEAK_INLINE uint8_t flash_of_lane(const Batch &batch, size_t lane, const Instruction &in,
                                     uint32_t address) {
    const MemoryMap &memory = batch.program.memory;
    if (!memory.holds_input(address, address)) return batch.program.flash_byte(in, address);
    return batch.cells[memory.cell(kFlashPlaces + address)][lane];
}

// These two check each address, and so serve pointers that are not all in one stretch of RAM.
AVRLEAK_NOINLINE void load_each(Batch &batch, const Instruction &in, uint16_t displacement) {
    const MemoryMap &memory = batch.program.memory;
    const Access *const access = memory.access_in(*batch.phase).data();
    AVRLEAK_EACH_LANE(lane, batch.lanes) {
        const uint16_t address = address_of_lane(batch, lane, in.r, displacement);
        if (access[address] == Access::Ram) {
            batch.scratch[2][lane] = batch.cells[address + memory.ram_bias][lane];
        } else if (access[address] == Access::Flash && in.is_load()) {
            batch.scratch[2][lane] = flash_of_lane(batch, lane, in, memory.flash_offset(address));
            batch.extra.add(lane, memory.load_delay(address));
        } else {
            throw NeedsScalarCore{};
        }
    }
}
AVRLEAK_NOINLINE void store_each(Batch &batch, const Instruction &in, uint16_t displacement) {
    const MemoryMap &memory = batch.program.memory;
    const Access *const access = memory.access_in(*batch.phase).data();
    AVRLEAK_EACH_LANE(lane, batch.lanes) {
        const uint16_t address = address_of_lane(batch, lane, in.r, displacement);
        if (access[address] != Access::Ram) throw NeedsScalarCore{};
        batch.note_written(address + memory.ram_bias);
        batch.cells[address + memory.ram_bias][lane] = batch.scratch[2][lane];
    }
}

// Through a pointer that differs between the lanes.
AVRLEAK_NOINLINE void load_apart(Batch &batch, const Instruction &in, uint16_t displacement) {
    const Pointers &at = batch.pairs.apart(in.r);
    if (!at.reach_plain_ram(displacement)) return load_each(batch, in, displacement);
    const auto first = uint32_t(at.first + displacement + batch.program.memory.ram_bias);
    at.gather(&batch.cells[first], batch.scratch[2]);
}
AVRLEAK_NOINLINE void store_apart(Batch &batch, const Instruction &in, uint16_t displacement) {
    const Pointers &at = batch.pairs.apart(in.r);
    if (!at.reach_plain_ram(displacement)) return store_each(batch, in, displacement);
    const auto first = uint32_t(at.first + displacement + batch.program.memory.ram_bias);
    const uint32_t last_page = (first + at.width) / kPage;
    for (uint32_t page = first / kPage; page <= last_page; ++page) batch.is_written[page] = 1;
    at.scatter(&batch.cells[first], batch.lanes, batch.scratch[2]);
}

AVRLEAK_NOINLINE void load_flash_each(Batch &batch, const Instruction &in) {
    AVRLEAK_EACH_LANE(lane, batch.lanes)
    batch.scratch[3][lane] = flash_of_lane(batch, lane, in, spilled_far(batch, lane));
}

struct MarkedLane {
    Batch &batch;
    size_t lane;
    uint64_t cycles;

    uint8_t known_register(unsigned n) const { return batch.cells[n][lane]; }
    void time(const Mark &mark) const {
        batch.marks[lane].time(mark.kind, cycles + batch.extra[lane]);
    }
    void cover(unsigned index, Extent extent) const {
        batch.marks[lane].cover(batch.program.job, index, extent, batch.inputs[lane],
                                [&](uint32_t place) -> uint8_t & {
                                    const uint32_t cell = batch.program.memory.cell(place);
                                    batch.note_written(cell);
                                    return batch.cells[cell][lane];
                                });
    }
};

AVRLEAK_NOINLINE void mark_each(Batch &batch, const Instruction &in, unsigned index,
                                uint64_t cycles) {
    batch.pairs.forget_all();  // a mark may cover registers
    AVRLEAK_EACH_LANE(lane, batch.lanes)
    pass_mark(MarkedLane{batch, lane, cycles}, batch.program, *batch.phase, in, index);
}
AVRLEAK_NOINLINE void close_each(Batch &batch, OpenCalls &calls, uint16_t sp, const Instruction &in,
                                 uint64_t cycles) {
    calls.close(batch.program.job, sp,
                [&](unsigned index) { mark_each(batch, in, index, cycles); });
}

}  // namespace
}  // namespace avrleak
