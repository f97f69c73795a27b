// How every machine enters a phase, and passes a mark.
#pragma once

#include "armv6m/bus.hpp"

namespace avrleak::armv6m {

// Code is decoded once, so RAM must hold the very bytes that were decoded.
template <class Machine>
void require_code_in_place(Machine &m, const Program &program, const Phase &phase) {
    for (const RamCode &code : program.job.ram_code) {
        for (uint32_t n = 0; n < code.bytes.size(); ++n) {
            if (!m.holds(code.address - program.memory.ram_origin + n, uint8_t(code.bytes[n]))) {
                throw Stop{Fault::ChangedCode, phase.entry, code.address + n};
            }
        }
    }
}

// `m.residue()` is what nothing initialised. `m.inputs(copy, use)` calls `use(size, value)` for
// each aligned piece of those input bytes, and `m.note_input(address, size)` hears of those in RAM.
template <class Machine>
void enter(Machine &m, const Program &program, const Phase &phase) {
    using Word = typename Machine::Word;
    const auto put = [&](uint32_t place, unsigned size, const Word &value) {
        write_place(m, program, place, size, value);
        if (place < kRegisterPlaces) m.note_input(place, size);
    };
    for (unsigned n = 0; n < kRegisters; ++n)
        m.set_reg(n, n < kApsr ? m.residue() : Word::constant(0));
    m.begin_stack(phase.sp);
    Step<Machine>::write_flags(m, m.residue());
    for (const auto &[place, value] : phase.constants) put(place, 1, Word::constant(value));
    for (const Copy &copy : phase.copies) {
        uint32_t place = copy.place;
        m.inputs(copy, [&](unsigned size, const Word &value) {
            const auto is_here = [&](Extent extent) {
                return extent.start == place && extent.length == size;
            };
            // Cut to its size, a range about zero would be lost.
            put(place, std::ranges::any_of(phase.sign_extended, is_here) ? 4 : size, value);
            place += size;
        });
    }
    for (const auto [place, size] : phase.sign_extended) {
        put(place, 4, sign_extend(read_place(m, program, place, size), 8 * size));
    }
    if (!phase.is_start_up) require_code_in_place(m, program, phase);
    if (program.is_checked_call(phase) && program.job.starts_timed) m.start_watch();
    if (program.at(phase.entry)->is_marked_entry) m.open_call(phase.entry);
}

// `read(n)` gives a byte of the registers.
template <class Read>
Extent marked_extent(const Program &program, const Instruction &in, const Mark &mark, Read read) {
    const MemoryMap &memory = program.memory;
    if (mark.kind == MarkKind::Stub) return {};
    if (mark.length != 0 && is_register_place(mark.place)) return {mark.place, mark.length};
    const auto number = [&](unsigned n, unsigned size) {
        uint32_t value = 0;
        for (unsigned byte = 0; byte < size; ++byte)
            value |= uint32_t{read(4 * n + byte)} << 8 * byte;
        return value;
    };
    uint32_t pointer = mark.place + memory.ram_origin;
    uint64_t length = mark.length;
    if (length == 0) {
        length =
            mark.count != 0 ? mark.count : number(mark.length_register, mark.short_length ? 1 : 4);
        length *= mark.element_size;
        pointer = number(mark.pointer_register, 4);
    }
    // What is stored in flash is no secret, so a stub may be given it and a mark may free it.
    const bool only_looks = mark.kind == MarkKind::Argument || mark.kind == MarkKind::Declassify;
    const auto last = uint32_t(pointer + length - 1);
    if (only_looks && length <= program.job.flash_size && memory.is_flash(pointer, last) &&
        !memory.holds_input(pointer, last))
        return {};
    for (uint64_t n = 0; n < length; ++n) {
        if (!memory.is_plain_ram(uint32_t(pointer + n), uint32_t(pointer + n)))
            memory.refuse(in.pc, uint32_t(pointer + n));
    }
    return {length == 0 ? 0 : pointer - memory.ram_origin, uint32_t(length)};
}

}  // namespace avrleak::armv6m
