// Decoded instructions.
#pragma once

#include <cstdint>

#include "run/control.hpp"
#include "run/stop.hpp"
#include "run/values.hpp"

namespace avrleak {

// clang-format off
enum class Op : uint8_t {
    Add, Adc, Sub, Sbc, Subi, Sbci, Cp, Cpc, Cpi, Adiw, Sbiw, Inc, Dec, Neg, Com,
    And, Andi, Or, Ori, Eor, Lsr, Asr, Ror, Swap, Mov, Movw, Ldi,
    // Both operands are one register, so the result depends on less than it seems to.
    Lsl, Rol, Tst, Clr, SubSelf, SbcSelf,
    Mul, Muls, Mulsu, Fmul, Fmuls, Fmulsu, Des,
    Bset, Bclr, Bst, Bld, Sbi, Cbi,
    Ldd, LdInc, LdDec, Std, StInc, StDec, In, Out, Lds, Sts, Push, Pop,
    LoadOdd, StoreOdd,  // any of `ld` to `sts` whose address has 8 or 24 bits, or one word
    Xch, Las, Lac, Lat,
    Lpm, LpmInc, Elpm, ElpmInc,
    Brbs, Brbc, Cpse, Sbrc, Sbrs, Sbic, Sbis,
    Jump, Call, Ijmp, Eijmp, Icall, Eicall, Ret, Reti,
    Reserve,  // rcall .+0, which compilers use to allocate stack
    Nop,
    Mark,  // a nop that stands for `d` marks, from number `k` on
    Exit,  // where each phase ends
    Trap,  // stops the run; `k` is the Fault
};
// clang-format on
constexpr unsigned kOps = unsigned(Op::Trap) + 1;

enum Flag : uint8_t { kC, kZ, kN, kV, kS, kH, kT, kI };
constexpr uint8_t kFreeFlagsAtEntry = 0x7f;  // interrupts are off

enum class Addressing : uint8_t { Displaced, PostIncrement, PreDecrement, Direct };

struct Instruction {
    Op op = Op::Trap;
    uint8_t d = 0;    // a register
    uint8_t r = 0;    // a second register; of a pair or a pointer, the lower one
    uint8_t bit = 0;  // of a register, of an I/O register or of the flags
    uint8_t cycles = 0;
    uint8_t live_flags = 0xff;  // the flags that something may read afterwards
    uint16_t k = 0;             // an immediate, a displacement or a data address
    uint32_t pc : 24 = 0;
    uint32_t words : 2 = 1;
    Addressing addressing : 2 = Addressing::Displaced;  // of LoadOdd and StoreOdd
    bool is_marked_entry : 1 = false;                   // of a function with a mark on its return
    bool writes_half_of_sp : 1 = false;                 // and the other half is about to follow
    bool may_make_an_address : 1 = false;               // see pointers.cpp
    uint32_t target : 24 = 0;                           // of a jump, a call, a branch or a skip
    uint32_t taken_cycles : 2 = 0;                      // added if it branches or skips
    uint32_t loads_in_walk : 6 = 1;  // of Ldd and LdInc, counting from itself; see pointers.cpp

    uint32_t next() const { return pc + words; }
    bool is_conditional() const { return control() == Control::Branch; }

    // clang-format off
    Control control() const {
        switch (op) {
            case Op::Brbs: case Op::Brbc: case Op::Cpse: case Op::Sbrc: case Op::Sbrs:
            case Op::Sbic: case Op::Sbis: return Control::Branch;
            case Op::Jump: return Control::Jump;
            case Op::Call: return Control::Call;
            case Op::Ijmp: case Op::Eijmp: return Control::IndirectJump;
            case Op::Icall: case Op::Eicall: return Control::IndirectCall;
            case Op::Ret: case Op::Reti: case Op::Exit: return Control::Return;
            case Op::Trap: return Control::End;
            default: return Control::Next;
        }
    }
    // Its time depends on the memory that its address lies in.
    bool is_load() const {
        switch (op) {
            case Op::Ldd: case Op::LdInc: case Op::LdDec: case Op::Lds: case Op::LoadOdd: return true;
            default: return false;
        }
    }
    // It has one word, uses only registers and flags, and cannot stop a run.
    AVRLEAK_INLINE bool only_computes() const {
        switch (op) {
            case Op::Add: case Op::Adc: case Op::Sub: case Op::Sbc: case Op::Subi: case Op::Sbci:
            case Op::Cp: case Op::Cpc: case Op::Cpi: case Op::Adiw: case Op::Sbiw: case Op::Inc:
            case Op::Dec: case Op::Neg: case Op::Com: case Op::And: case Op::Andi: case Op::Or:
            case Op::Ori: case Op::Eor: case Op::Lsr: case Op::Asr: case Op::Ror: case Op::Swap:
            case Op::Mov: case Op::Movw: case Op::Ldi: case Op::Lsl: case Op::Rol: case Op::Tst:
            case Op::Clr: case Op::SubSelf: case Op::SbcSelf: case Op::Mul: case Op::Bset:
            case Op::Bclr: case Op::Bst: case Op::Bld:
                return true;
            default: return false;
        }
    }
    // It could be the low byte of a wider sum or difference, which is kept.
    AVRLEAK_INLINE bool may_begin_a_sum() const {
        switch (op) {
            case Op::Add: case Op::Adc: case Op::Sub: case Op::Sbc: case Op::Subi: case Op::Sbci:
                return true;
            default: return false;
        }
    }
    // clang-format on
    bool continues_a_sum() const { return op == Op::Adc || op == Op::Sbc || op == Op::Sbci; }
    bool makes_a_mask_of_the_carry() const { return op == Op::SbcSelf; }
    bool reads_data_space() const {
        return is_load() || op == Op::In || op == Op::Sbic || op == Op::Sbis;
    }
    // The lower register of a load's pointer.
    uint8_t pointer() const { return is_load() ? r : 30; }
    bool changes_one_bit() const { return op == Op::Sbi || op == Op::Cbi; }
    bool looks_at_the_next_word() const { return words == 2 || is_conditional() || op == Op::Des; }
    bool walks_upwards() const {
        return op == Op::StInc || (op == Op::StoreOdd && addressing == Addressing::PostIncrement);
    }
    // Its address is in the instruction, where the search for live flags saw it.
    bool names_its_address() const {
        return op == Op::In || op == Op::Lds || addressing == Addressing::Direct;
    }
};
static_assert(sizeof(Instruction) == 16);

}  // namespace avrleak
