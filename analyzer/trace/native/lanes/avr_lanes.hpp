// The AVR's side of lockstep.hpp: a batch's memory, and the machine that runs its groups.
#pragma once

#include <utility>

#include "lanes/machine.hpp"

namespace avrleak {
namespace {  // NOLINT(cert-dcl59-cpp): each width is compiled for its own instruction set

struct AvrLanes {
    using Program = avrleak::Program;
    using Lanes = avrleak::Lanes;
    using Group = avrleak::Group;
    static constexpr size_t kLanes = avrleak::kLanes;
    static constexpr LaneSet kAll = ~LaneSet{0};

    AvrLanes(const Program &program, uint64_t max_cycles)
        : memory(new Lanes[program.memory.cell_count()]), batch{program, max_cycles, memory.get()} {
        std::fill_n(memory.get(), MemoryMap::kFirstRamCell, Lanes::constant(0));
        batch.is_written.fill(1);
    }

    void reset_memory() {
        const Job &job = batch.program.job;
        const MemoryMap &map = batch.program.memory;
        // Beyond RAM lie the inputs in flash, and the EEPROM with its controller's latches.
        const uint32_t end_of_ram = job.ram_end + map.ram_bias;
        std::fill(memory.get() + end_of_ram, memory.get() + map.cell_count(), Lanes::constant(0));
        std::vector<Extent> written{{0, job.ram_start}};
        for (uint32_t cell = MemoryMap::kFirstRamCell; cell < end_of_ram; cell += kPage) {
            if (std::exchange(batch.is_written[cell / kPage], 0) == 0) continue;
            written.push_back({cell - map.ram_bias, std::min(kPage, end_of_ram - cell)});
        }
        load_memory(batch.program, written,
                    [&](uint32_t cell, uint8_t value) { memory[cell] = Lanes::constant(value); });
    }
    void enter_phase(Group &all) {
        batch.lanes = all.lanes;
        LaneMachine<false> machine(batch, all.sp, all.cycles, all.open_calls);
        enter(machine, batch.program, *batch.phase);
    }
    template <bool kMasked>
    AVRLEAK_NOINLINE Outcome run(Group &group, Join join, Lanes &parting) {
        LaneMachine<kMasked> machine(batch, group.sp, group.cycles, group.open_calls);
        return machine.run(group, join, parting);
    }

    std::unique_ptr<Lanes[]> memory;
    Batch batch;
};

}  // namespace
}  // namespace avrleak
