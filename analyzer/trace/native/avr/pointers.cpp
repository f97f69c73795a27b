// What the prover saves time by knowing of pointers.
#include <algorithm>

#include "avr/core.hpp"

namespace avrleak {
namespace {

constexpr uint64_t kCarry = uint64_t{1} << 32;
constexpr unsigned kLongestWalk = 63;

uint64_t bit(unsigned n) { return uint64_t{1} << n; }

bool is_in_pair(unsigned n, unsigned low) { return n == low || n == low + 1; }

// clang-format off
bool walks(const Instruction &in) {
    return (in.op == Op::LdInc || in.op == Op::Ldd) && !is_in_pair(in.d, in.r);
}
bool loads_the_byte_after(const Instruction &first, const Instruction &second) {
    return walks(second) && second.op == first.op && second.r == first.r &&
           (first.op == Op::LdInc || second.k == first.k + 1);
}
bool leaves_pair_alone(const Instruction &in, unsigned low) {
    switch (in.op) {
        case Op::Add: case Op::Adc: case Op::Sub: case Op::Sbc: case Op::And: case Op::Or:
        case Op::Eor: case Op::Mov:
            return !is_in_pair(in.d, low) && !is_in_pair(in.r, low);
        default:
            return false;
    }
}

// `wanted` has a bit for each register, and one for the carry, that may go into a pointer's high
// byte after this instruction. Gives those before it.
uint64_t trace_back(Instruction &in, uint64_t wanted) {
    const bool is_wanted = (wanted & bit(in.d)) != 0;
    const uint64_t others = wanted & ~bit(in.d);
    const auto sum = [&](uint64_t result, uint64_t operands, bool takes_carry) {
        in.may_make_an_address = (wanted & (result | kCarry)) != 0;
        return (wanted & ~kCarry) | ((wanted & result) != 0 ? operands | (takes_carry ? kCarry : 0) : 0);
    };
    switch (in.op) {
        case Op::Add: case Op::Sub: return sum(bit(in.d), bit(in.r), false);
        case Op::Adc: case Op::Sbc: return sum(bit(in.d), bit(in.r), true);
        case Op::Subi: case Op::Lsl: case Op::Inc: case Op::Dec: return sum(bit(in.d), 0, false);
        case Op::Sbci: case Op::Rol: return sum(bit(in.d), 0, true);
        case Op::Adiw: case Op::Sbiw: return sum(bit(in.d + 1), 0, false);
        case Op::Mul: return sum(bit(1), bit(in.d) | bit(in.r), false) & ~bit(1);
        case Op::Mov: return others | (is_wanted ? bit(in.r) : 0);
        case Op::Movw: return (wanted & ~(3 * bit(in.d))) | (wanted >> in.d & 3) << in.r;
        case Op::Andi: case Op::Ldi: case Op::Clr: case Op::SbcSelf: case Op::Eor: case Op::Lds:
        case Op::Pop:
            return others;
        case Op::Ldd: case Op::LdInc: case Op::LdDec: return others | bit(in.r + 1);
        case Op::Std: case Op::StInc: case Op::StDec: case Op::LoadOdd: case Op::StoreOdd:
            return wanted | bit(in.r + 1);
        case Op::Lpm: case Op::LpmInc: return others | bit(kZPointer + 1);
        case Op::Ret: case Op::Trap: return 0;
        default: return wanted;
    }
}
// clang-format on

}  // namespace

void find_uses_of_pointers(std::vector<Instruction> &code, uint32_t words) {
    uint64_t wanted = 0;
    for (uint32_t pc = words; pc-- != 0;) {
        // A guess from the order in flash. A wrong one only sends a proof to its thorough try.
        wanted = trace_back(code[pc], wanted);
        if (!walks(code[pc])) continue;
        // This must be exact: a walk is a row of loads of consecutive bytes through one pointer.
        // Nothing between them reads or changes that pointer, uses memory or leaves the row.
        uint32_t next = pc + 1;
        while (leaves_pair_alone(code[next], code[pc].r)) ++next;
        if (loads_the_byte_after(code[pc], code[next]))
            code[pc].loads_in_walk = std::min<unsigned>(code[next].loads_in_walk + 1, kLongestWalk);
    }
}

}  // namespace avrleak
