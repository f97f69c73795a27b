// What each instruction does, written once for every machine.
//
// A machine's `Byte` is a plain byte with secrecy, a byte of known, public and secret bits, a
// vector of lanes, or a recorded term. It has the bitwise operators, `constant`, `shift_left`,
// `shift_right`, `spread` (one bit copied to all eight) and `is_zero`. A flag or a condition is
// a Byte that is 0x00 or 0xff. The machine has the arithmetic, the memory and the control flow.
#pragma once

#include "avr/bus.hpp"
#include "avr/des.hpp"

namespace avrleak {

constexpr Op kAnyOp{kOps};

template <class Machine>
class Step {
    using Byte = typename Machine::Byte;

  public:
    AVRLEAK_INLINE Step(Machine &machine, const Instruction &instruction)
        : m(machine), in(instruction) {}

    // Returns the next instruction, or null where the machine wants to leave its loop.
    // `kOp` is the instruction's own, if the caller knows it.
    template <Op kOp = kAnyOp>
    AVRLEAK_INLINE const Instruction *run(uint64_t &cycles) {
        cycles += in.cycles;
        // clang-format off
        switch (kOp == kAnyOp ? in.op : kOp) {
            case Op::Add: keep_sum(m.add(rd(), rr(), clear())); break;
            case Op::Adc: keep_sum(m.add(rd(), rr(), carry())); break;
            case Op::Lsl: keep_sum(m.twice(rd(), clear())); break;
            case Op::Rol: keep_sum(m.twice(rd(), carry())); break;
            case Op::Sub: keep_sum(m.subtract(rd(), rr(), clear())); break;
            case Op::Subi: keep_sum(m.subtract(rd(), immediate(), clear())); break;
            case Op::Neg: keep_sum(m.subtract(clear(), rd(), clear())); break;
            case Op::SubSelf: keep_sum(borrow_alone(clear())); break;
            case Op::Sbc: keep_sum<true>(m.subtract(rd(), rr(), carry())); break;
            case Op::Sbci: keep_sum<true>(m.subtract(rd(), immediate(), carry())); break;
            case Op::SbcSelf: keep_sum<true>(borrow_alone(carry())); break;
            case Op::Cp: sum_flags(m.subtract(rd(), rr(), clear())); break;
            case Op::Cpi: sum_flags(m.subtract(rd(), immediate(), clear())); break;
            case Op::Cpc: sum_flags<true>(m.subtract(rd(), rr(), carry())); break;
            case Op::Inc: keep_count(m.add(rd(), byte(1), clear())); break;
            case Op::Dec: keep_count(m.subtract(rd(), byte(1), clear())); break;
            case Op::Adiw: {
                const Sum<Byte> low = m.add(rd(), immediate(), clear());
                keep_word(low, m.add(m.reg(in.d + 1), clear(), low.carry), in.k);
                break;
            }
            case Op::Sbiw: {
                const Sum<Byte> low = m.subtract(rd(), immediate(), clear());
                keep_word(low, m.subtract(m.reg(in.d + 1), clear(), low.carry), -in.k);
                break;
            }

            case Op::And: keep_logic(rd() & rr()); break;
            case Op::Andi: keep_logic(rd() & immediate()); break;
            case Op::Or: keep_logic(rd() | rr()); break;
            case Op::Ori: keep_logic(rd() | immediate()); break;
            case Op::Eor: keep_logic(rd() ^ rr()); break;
            case Op::Clr: keep_logic(clear()); break;
            case Op::Tst: logic_flags(rd()); break;
            case Op::Com: keep_logic(~rd()); m.set_flag(kC, set()); break;
            case Op::Lsr: shift_in(clear()); break;
            case Op::Asr: shift_in(rd()); break;
            case Op::Ror: shift_in(carry()); break;
            case Op::Swap: keep(shift_left(rd(), 4) | shift_right(rd(), 4)); break;
            case Op::Mov: keep(rr()); break;
            case Op::Movw: copy_pair(); break;
            case Op::Ldi: keep(immediate()); break;

            case Op::Mul: multiply(kUnsigned, false); break;
            case Op::Muls: multiply(kBothSigned, false); break;
            case Op::Mulsu: multiply(kFirstSigned, false); break;
            case Op::Fmul: multiply(kUnsigned, true); break;
            case Op::Fmuls: multiply(kBothSigned, true); break;
            case Op::Fmulsu: multiply(kFirstSigned, true); break;
            case Op::Des: des_round(); break;

            case Op::Bset: m.set_flag(in.bit, set()); break;
            case Op::Bclr: m.set_flag(in.bit, clear()); break;
            case Op::Bst: m.set_flag(kT, spread(rd(), in.bit)); break;
            case Op::Bld: keep((rd() & ~bit()) | (m.flag(kT) & bit())); break;
            case Op::Sbi: m.store_at(in, in.k, io(cycles) | bit(), cycles); break;
            case Op::Cbi: m.store_at(in, in.k, io(cycles) & ~bit(), cycles); break;

            case Op::Ldd: load_in_walk(in.k, 0, cycles); break;
            case Op::LdInc: load_in_walk(0, 1, cycles); break;
            case Op::LdDec: move_pointer(in.r, -1); keep_loaded(m.load(in, pair(in.r), 0, cycles), cycles); break;
            case Op::Std: m.store(in, pair(in.r), in.k, rd(), cycles); break;
            case Op::StInc: m.store(in, pair(in.r), 0, rd(), cycles); move_pointer(in.r, 1); break;
            case Op::StDec: move_pointer(in.r, -1); m.store(in, pair(in.r), 0, rd(), cycles); break;
            case Op::In: keep(io(cycles)); break;
            case Op::Out: m.store_at(in, in.k, rd(), cycles); break;
            case Op::Lds: keep_loaded(m.load_at(in, in.k, cycles), cycles); return &in + 2;
            case Op::Sts: m.store_at(in, in.k, rd(), cycles); return &in + 2;
            case Op::LoadOdd: case Op::StoreOdd: odd_access(cycles); return &in + in.words;
            case Op::Xch: case Op::Las: case Op::Lac: case Op::Lat: exchange(cycles); break;
            case Op::Push: m.push(in, m.saved_reg(in.d)); break;
            case Op::Pop: m.restore_reg(in.d, m.pop(in)); break;
            case Op::Lpm: keep(m.load_flash(in, near_z())); break;
            case Op::LpmInc: keep(m.load_flash(in, near_z())); move_pointer(kZPointer, 1); break;
            case Op::Elpm: keep(m.load_flash(in, far_z(kRampz))); break;
            case Op::ElpmInc: keep(m.load_flash(in, far_z(kRampz))); move_far_z(); break;

            case Op::Brbs: return m.branch(in, m.flag(in.bit), cycles);
            case Op::Brbc: return m.branch(in, ~m.flag(in.bit), cycles);
            case Op::Cpse: return m.branch(in, is_zero(rd() ^ rr()), cycles);
            case Op::Sbrs: return m.branch(in, spread(rd(), in.bit), cycles);
            case Op::Sbrc: return m.branch(in, ~spread(rd(), in.bit), cycles);
            case Op::Sbis: return m.branch(in, spread(io(cycles), in.bit), cycles);
            case Op::Sbic: return m.branch(in, ~spread(io(cycles), in.bit), cycles);
            case Op::Jump: return entering(m.jump(in, cycles));
            case Op::Ijmp: return entering(m.jump_to(in, near_z(), cycles));
            case Op::Eijmp: return entering(m.jump_to(in, far_z(kEind), cycles));
            case Op::Call: push_return(); return entering(m.call(in, cycles));
            case Op::Icall: push_return(); return entering(m.call_to(in, near_z(), cycles));
            case Op::Eicall: push_return(); return entering(m.call_to(in, far_z(kEind), cycles));
            case Op::Reserve: push_return(); break;
            case Op::Reti: m.set_flag(kI, set()); [[fallthrough]];
            case Op::Ret: m.close_calls(in, cycles); return m.return_to(in, pop_return(), cycles);

            case Op::Nop: break;
            case Op::Mark: for (unsigned n = 0; n < in.d; ++n) m.mark(in, in.k + n, cycles); break;
            case Op::Exit: return m.exit(in);
            case Op::Trap:
                if (Fault(in.k) == Fault::EndlessLoop) return m.halt(in);
                throw Stop{Fault(in.k), in.pc};
            default: __builtin_unreachable();
        }
        // clang-format on
        return &in + 1;
    }

  private:
    static constexpr unsigned kResultFlags = 1 << kN | 1 << kV | 1 << kS;

    static AVRLEAK_INLINE Byte byte(unsigned value) { return Byte::constant(uint8_t(value)); }
    static AVRLEAK_INLINE Byte clear() { return byte(0); }
    static AVRLEAK_INLINE Byte set() { return byte(0xff); }
    AVRLEAK_INLINE Byte immediate() const { return byte(in.k); }
    AVRLEAK_INLINE Byte bit() const { return byte(1U << in.bit); }
    AVRLEAK_INLINE Byte rd() { return m.reg(in.d); }
    AVRLEAK_INLINE Byte rr() { return m.reg(in.r); }
    AVRLEAK_INLINE Byte carry() {
        if constexpr (requires { m.carry(); }) return m.carry();
        return m.flag(kC);
    }
    AVRLEAK_INLINE Byte io(uint64_t cycles) { return m.load_io(in, in.k, cycles); }
    AVRLEAK_INLINE Byte port(Port port) { return m.load_io(in, m.core().address_of(port), 0); }
    AVRLEAK_INLINE void keep(const Byte &value) { m.set_reg(in.d, value); }
    AVRLEAK_INLINE Word<Byte> pair(unsigned low) { return {m.reg(low), m.reg(low + 1)}; }
    AVRLEAK_INLINE void set_pair(unsigned low, const Word<Byte> &word) {
        m.set_reg(low, word.low);
        m.set_reg(low + 1, word.high);
    }
    // A machine that follows pointers is also told where a pair's new value comes from.
    AVRLEAK_INLINE void copy_pair() {
        if constexpr (requires { m.set_copied_pair(in.d, pair(in.r), in.r); }) {
            m.set_copied_pair(in.d, pair(in.r), in.r);
        } else {
            set_pair(in.d, pair(in.r));
        }
    }
    AVRLEAK_INLINE void set_moved_pair(const Word<Byte> &word, [[maybe_unused]] int distance) {
        if constexpr (requires { m.set_moved_pair(in.d, word, distance); }) {
            m.set_moved_pair(in.d, word, distance);
        } else {
            set_pair(in.d, word);
        }
    }
    AVRLEAK_INLINE bool needs(unsigned flags) const {
        if constexpr (requires { m.kept_flags(); })
            return ((in.live_flags | m.kept_flags()) & flags) != 0;
        return !Machine::kSkipsDeadFlags || (in.live_flags & flags) != 0;
    }

    // r - r - c leaves 0x00 or 0xff by the carry alone, so the result takes the carry's secrecy.
    static AVRLEAK_INLINE Sum<Byte> borrow_alone(const Byte &borrow) {
        const Byte all = spread(borrow, 0);
        return {all, all, all};
    }

    // For most machines it is cheaper to keep the carry than to ask whether it is needed.
    AVRLEAK_INLINE void keep_carry(const Byte &carry) {
        if constexpr (requires { Machine::kSkipsDeadCarry; }) {
            if (Machine::kSkipsDeadCarry && !needs(1 << kC)) return;
        }
        m.set_flag(kC, carry);
    }
    AVRLEAK_INLINE void sign_flags(const Byte &negative, const Byte &overflow) {
        m.set_flag(kN, negative);
        m.set_flag(kV, overflow);
        m.set_flag(kS, negative ^ overflow);
    }
    AVRLEAK_INLINE void sign_flags(const Sum<Byte> &sum) {
        if (!needs(kResultFlags)) return;
        sign_flags(spread(sum.value, 7), spread(sum.carries, 7) ^ spread(sum.carries, 6));
    }
    AVRLEAK_INLINE void logic_flags(const Byte &value) {
        if (!needs(1 << kZ | kResultFlags)) [[likely]]
            return;
        if (needs(1 << kZ)) m.set_flag(kZ, is_zero(value));
        if (needs(kResultFlags)) sign_flags(spread(value, 7), clear());
    }
    // The later bytes of a long subtraction can clear Z but never set it.
    template <bool kContinues = false>
    AVRLEAK_INLINE void sum_flags(const Sum<Byte> &sum) {
        keep_carry(sum.carry);
        if (!needs(1 << kZ | 1 << kH | kResultFlags)) [[likely]]
            return;
        m.set_flag(kZ, kContinues ? m.flag(kZ) & is_zero(sum.value) : is_zero(sum.value));
        if (needs(1 << kH)) m.set_flag(kH, spread(sum.carries, 3));
        sign_flags(sum);
    }

    template <bool kContinues = false>
    AVRLEAK_INLINE void keep_sum(const Sum<Byte> &sum) {
        keep(sum.value);
        sum_flags<kContinues>(sum);
    }
    AVRLEAK_INLINE void keep_logic(const Byte &value) {
        keep(value);
        logic_flags(value);
    }
    AVRLEAK_INLINE void keep_count(const Sum<Byte> &sum) {
        keep(sum.value);
        if (needs(1 << kZ)) m.set_flag(kZ, is_zero(sum.value));
        sign_flags(sum);
    }
    AVRLEAK_INLINE void keep_word(const Sum<Byte> &low, const Sum<Byte> &high, int distance) {
        set_moved_pair({low.value, high.value}, distance);
        keep_carry(high.carry);
        if (needs(1 << kZ)) m.set_flag(kZ, is_zero(low.value | high.value));
        sign_flags(high);
    }

    // Bit 7 of `top` becomes bit 7 of the result.
    AVRLEAK_INLINE void shift_in(const Byte &top) {
        const Byte old = rd(), out = spread(old, 0);
        const Byte value = shift_right(old, 1) | (top & byte(0x80));
        keep(value);
        keep_carry(out);
        if (!needs(1 << kZ | kResultFlags)) [[likely]]
            return;
        if (needs(1 << kZ)) m.set_flag(kZ, is_zero(value));
        if (!needs(kResultFlags)) return;
        const Byte negative = spread(value, 7);
        m.set_flag(kN, negative);
        m.set_flag(kV, negative ^ out);
        m.set_flag(kS, out);  // N ^ V, without N's secrecy
    }

    AVRLEAK_INLINE void multiply(Signs signs, bool fractional) {
        Word<Byte> product = m.multiply(rd(), rr(), signs);
        if (needs(1 << kC)) m.set_flag(kC, spread(product.high, 7));
        if (fractional) {
            product = {shift_left(product.low, 1),
                       shift_left(product.high, 1) | shift_right(product.low, 7)};
        }
        set_pair(0, product);
        if (needs(1 << kZ)) m.set_flag(kZ, is_zero(product.low | product.high));
    }

    AVRLEAK_INLINE void des_round() {
        des::Block<Byte> block, key;
        for (unsigned n = 0; n < 8; ++n) {
            block[n] = m.reg(n);
            key[n] = m.reg(8 + n);
        }
        des::run_round(block, key, in.k, m.flag(kH));
        for (unsigned n = 0; n < 8; ++n) m.set_reg(n, block[n]);
    }

    // A load is priced once its address is known.
    AVRLEAK_INLINE void keep_loaded(const Loaded<Byte> &loaded, uint64_t &cycles) {
        keep(loaded.value);
        cycles += loaded.delay;
    }
    // `step` is 1 if the pointer moves on afterwards.
    AVRLEAK_INLINE void load_in_walk(uint16_t displacement, int step, uint64_t &cycles) {
        if constexpr (requires { m.walks_a_wide_table(in, displacement, step); }) {
            if (m.walks_a_wide_table(in, displacement, step)) return;
        }
        keep_loaded(m.load(in, pair(in.r), displacement, cycles), cycles);
        if (step != 0) move_pointer(in.r, step);
    }
    // Only internal memory is modelled, where an address's top byte is zero. A pointer that moves
    // into that byte has already reached outside memory; bus.hpp checks a displacement.
    AVRLEAK_INLINE void require_internal_memory() {
        if (!m.core().has_rampd) return;
        const bool is_direct = in.addressing == Addressing::Direct;
        const Port ramp = is_direct ? kRampd : Port(kRampx + (in.r - kXPointer) / 2);
        // As an `in`, so that the bus does not take this for the instruction's own access.
        const Instruction reading{.op = Op::In, .pc = in.pc};
        m.require_zero(in, m.load_io(reading, m.core().address_of(ramp), 0));
    }
    AVRLEAK_INLINE void odd_access(uint64_t &cycles) {
        require_internal_memory();
        const bool loads = in.op == Op::LoadOdd, is_short = m.core().has_short_pointers;
        if (in.addressing == Addressing::Direct) {
            return loads ? keep_loaded(m.load_at(in, in.k, cycles), cycles)
                         : m.store_at(in, in.k, rd(), cycles);
        }
        const auto move = [&](int distance) __attribute__((always_inline)) {
            if (!is_short) return move_pointer(in.r, distance);
            m.set_reg(in.r, m.add(rr(), byte(unsigned(distance)), clear()).value);
        };
        if (in.addressing == Addressing::PreDecrement) move(-1);
        const Word<Byte> pointer{rr(), is_short ? clear() : m.reg(in.r + 1)};
        loads ? keep_loaded(m.load(in, pointer, in.k, cycles), cycles)
              : m.store(in, pointer, in.k, rd(), cycles);
        if (in.addressing == Addressing::PostIncrement) move(1);
    }
    // The manual gives these one price, for RAM.
    AVRLEAK_INLINE void exchange(uint64_t cycles) {
        require_internal_memory();
        const Byte old = m.load(in, pair(in.r), 0, cycles).value;
        const Byte stored = in.op == Op::Las   ? old | rd()
                            : in.op == Op::Lac ? old & ~rd()
                            : in.op == Op::Lat ? old ^ rd()
                                               : rd();
        m.store(in, pair(in.r), 0, stored, cycles);
        keep(old);
    }

    AVRLEAK_INLINE void move_pointer(unsigned low, int distance) {
        if constexpr (requires { m.move_pointer(in, low, distance); }) {
            m.move_pointer(in, low, distance);
        } else {
            add_to_pair(low, distance);
        }
    }
    // Returns the carry out of the pair.
    AVRLEAK_INLINE Byte add_to_pair(unsigned low, int distance) {
        const Sum<Byte> first = m.add(m.reg(low), byte(unsigned(distance)), clear());
        const Sum<Byte> second = m.add(m.reg(low + 1), byte(unsigned(distance) >> 8), first.carry);
        set_pair(low, {first.value, second.value});
        return second.carry;
    }
    AVRLEAK_INLINE void move_far_z() {
        const Byte overflow = spread(add_to_pair(kZPointer, 1), 0);
        m.store_at(in, m.core().address_of(kRampz), m.add(port(kRampz), clear(), overflow).value,
                   0);
    }
    AVRLEAK_INLINE Far<Byte> near_z() { return {m.reg(kZPointer), m.reg(kZPointer + 1), clear()}; }
    AVRLEAK_INLINE Far<Byte> far_z(Port extension) {
        return {m.reg(kZPointer), m.reg(kZPointer + 1), port(extension)};
    }

    AVRLEAK_INLINE const Instruction *entering(const Instruction *next) {
        if (next != nullptr && next->is_marked_entry) [[unlikely]]
            m.open_call(next->pc);
        return next;
    }
    AVRLEAK_INLINE void push_return() {
        const uint32_t next = in.next();
        m.push(in, byte(next));
        m.push(in, byte(next >> 8));
        if (m.core().pc_bytes == 3) m.push(in, byte(next >> 16));
    }
    AVRLEAK_INLINE Far<Byte> pop_return() {
        const Byte extended = m.core().pc_bytes == 3 ? m.pop(in) : clear();
        const Byte high = m.pop(in);
        return {m.pop(in), high, extended};
    }

    Machine &m;
    const Instruction &in;
};

template <class Machine>
AVRLEAK_INLINE const Instruction *execute(Machine &m, const Instruction &in, uint64_t &cycles) {
    return Step<Machine>(m, in).run(cycles);
}

}  // namespace avrleak
