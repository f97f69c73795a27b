// How every machine begins a run, enters a phase, finds what a mark covers, and hands back its
// state.
#pragma once

#include "avr/bus.hpp"

namespace avrleak {

// `set(cell, value)` gets each byte of the extents that is a machine's to keep, and the EEPROM.
template <class Set>
void load_memory(const Program &program, const std::vector<Extent> &extents, Set set) {
    for (const Extent extent : extents) {
        const uint32_t end = extent.start + extent.length, bias = program.memory.ram_bias;
        const char *const bytes = program.job.memory.data();
        uint32_t at = extent.start;
        for (; at < std::min(end, program.job.ram_start); ++at) {
            if (program.memory.has_cell(at)) set(program.memory.cell(at), uint8_t(bytes[at]));
        }
        for (; at < end; ++at) set(at + bias, uint8_t(bytes[at]));
    }
    const Outside &outside = program.job.outside;
    if (outside.eeprom.empty()) return;
    uint32_t cell = program.memory.cell(kEepromPlaces);
    for (const char byte : outside.eeprom) set(cell++, uint8_t(byte));
    set(program.memory.cell(latch_place(outside, kControlLatch)), 0);
}

// The machine already stands at the phase's entry, with its SP. `residue(bits)` is what nothing
// initialised, in these bits; `inputs(extent, use)` calls `use` with each of those input bytes.
template <class Machine>
void enter(Machine &m, const Program &program, const Phase &phase) {
    using Byte = typename Machine::Byte;
    const auto put = [&](uint32_t place, const Byte &value) {
        if (place == program.core.status_place()) return write_sreg(m, value);
        m.put(program.memory.cell(place), value);
    };
    for (uint32_t n = 0; n < MemoryMap::kRegisterCells; ++n) m.put(n, m.residue(0xff));
    write_sreg(m, m.residue(kFreeFlagsAtEntry));
    for (const auto &[place, value] : phase.constants) put(place, Byte::constant(value));
    for (const Copy &copy : phase.copies) {
        uint32_t place = copy.place;
        m.inputs(copy.source, [&](const Byte &value) { put(place++, value); });
    }
    if (program.is_checked_call(phase) && program.job.starts_timed) m.start_watch();
    if (program.at(phase.entry)->is_marked_entry) m.open_call(phase.entry);
}

// For `pass_mark`.
template <class Read>
Extent marked_extent(const Program &program, const Instruction &in, const Mark &mark, Read read) {
    const Extent extent = marked_extent(mark, read);
    program.memory.check_marked(in.pc, extent);
    return extent;
}

// All of data space and then the registers, as `Job.read` takes them. Peripherals read as zero.
template <class Bytes, class Machine, class Convert>
Bytes read_state(Machine &m, const Program &program, Convert convert) {
    using Byte = typename Machine::Byte;
    const MemoryMap &memory = program.memory;
    Bytes state(program.job.ram_end + MemoryMap::kRegisterCells, typename Bytes::value_type{});
    auto next = state.begin();
    const auto use = [&](const Byte &byte) { *next++ = convert(byte); };
    for (uint32_t at = 0; at < program.job.ram_start; ++at) {
        if (memory.has_cell(at)) {
            use(m.cell(memory.cell(at)));
        } else {
            const bool is_status = memory.access[at] == Access::Status;
            use(is_status ? read_status(m, program.core, uint16_t(at)) : Byte::constant(0));
        }
    }
    const uint32_t end = program.job.ram_end + memory.ram_bias;
    for (uint32_t cell = MemoryMap::kFirstRamCell; cell < end; ++cell) use(m.cell(cell));
    for (uint32_t n = 0; n < MemoryMap::kRegisterCells; ++n) use(m.cell(n));
    return state;
}

}  // namespace avrleak
