// The machine whose byte is a vector. It runs one group of lanes until they part or arrive.
#pragma once

#include <utility>

#include "lanes/lane_by_lane.hpp"

namespace avrleak {
namespace {  // NOLINT(cert-dcl59-cpp): each width is compiled for its own instruction set

template <bool kMasked>
class LaneMachine {
  public:
    using Byte = Lanes;
    using Next = const Instruction *;
    static constexpr bool kSkipsDeadFlags = true, kSkipsDeadCarry = true;

    AVRLEAK_INLINE LaneMachine(Batch &batch, uint16_t sp, uint64_t cycles, OpenCalls &calls)
        : carry_(copied(batch.flags[kC])),
          open_calls_(calls),
          batch_(batch),
          program_(batch.program),
          cells_(batch.cells),
          code_(batch.program.code.data()),
          access_(batch.program.memory.access_in(*batch.phase).data()),
          ram_bias_(batch.program.memory.ram_bias),
          first_cycle_(cycles),
          sp_(sp) {}

    // Unless the group arrived, it stands at an instruction that sends `parting` another way.
    AVRLEAK_INLINE Outcome run(Group &group, Join join, Lanes &parting) {
        batch_.mask = copied(group.mask);
        batch_.lanes = group.lanes;
        batch_.pairs.forget_all();
        depth_ = group.depth;
        join_depth_ = join.depth;
        parting_ = &parting;
        const Next at_join = join.pc == Join::kOnReturn ? nullptr : &code_[join.pc];
        watched_ = at_join;
        uint64_t cycles = first_cycle_;
        for (Next next = &code_[group.pc]; next != nullptr;) {
            if (kMasked && next == watched_) [[unlikely]] {
                if (is_in_short_arm_) end_short_arm(cycles);
                watched_ = at_join;
                if (next == at_join && depth_ == join_depth_) {
                    leave(next->pc, Outcome::Arrived);
                    break;
                }
            }
            next = execute(*this, *next, cycles);
        }
        give_back_registers();
        group.pc = left_at_;
        group.sp = sp_;
        group.depth = depth_;
        group.cycles = cycles;
        return outcome_;
    }

    // For run/phases.hpp.
    static Byte residue(uint8_t) { return Byte::constant(0); }
    template <class Use>
    void inputs(Extent source, Use use) const {
        for (uint32_t at = source.start; at < source.start + source.length; ++at) {
            Lanes value;
            for (size_t lane = 0; lane < kLanes; ++lane) value[lane] = batch_.inputs[lane][at];
            use(value);
        }
    }
    void put(uint32_t cell, const Byte &value) { set_cell(cell, value); }
    void start_watch() {
        AVRLEAK_EACH_LANE(lane, batch_.lanes)
        batch_.marks[lane].watch.start(first_cycle_ + batch_.extra[lane]);
    }

    // For avr/bus.hpp.
    uint16_t sp() const { return sp_; }
    void set_sp(uint16_t sp, bool) { sp_ = sp; }
    AVRLEAK_INLINE uint8_t known(const Instruction &, const Byte &value, Fault) const {
        batch_.scratch[0] = copied(value);
        const uint8_t leading = batch_.scratch[0][batch_.leader()];
        if (!batch_.everywhere(is_zero(value ^ Byte::constant(leading)))) throw NeedsScalarCore{};
        return leading;
    }
    AVRLEAK_INLINE Byte cell(uint32_t cell) const { return copied(cells_[cell]); }
    AVRLEAK_INLINE void set_cell(uint32_t cell, const Byte &value) {
        batch_.note_written(cell);
        write(cells_[cell], value);
    }
    static void note_flash_load() {}
    static Byte unforeseen_flags() { throw NeedsScalarCore{}; }
    static void note_stored_read(uint32_t) {}
    auto peripherals(size_t lane) const {
        return peripherals_of(program_.job, batch_.marks[lane], batch_.inputs[lane],
                              [this, lane](uint32_t place) -> uint8_t & {
                                  return cells_[program_.memory.cell(place)][lane];
                              });
    }
    Byte load_outside(const Instruction &in, uint16_t address, uint64_t cycles) const {
        Byte loaded = Byte::constant(0);
        const Accessor by = accessor_of(in, *batch_.phase, cycles);
        AVRLEAK_EACH_LANE(lane, batch_.lanes)
        loaded[lane] = peripherals(lane).load(by, address).value;
        return loaded;
    }
    void store_outside(const Instruction &in, uint16_t address, const Byte &value,
                       uint64_t cycles) const {
        batch_.scratch[0] = copied(value);
        AVRLEAK_EACH_LANE(lane, batch_.lanes) {
            const Accessor by = accessor_of(in, *batch_.phase, cycles + batch_.extra[lane]);
            peripherals(lane).store(by, address, {batch_.scratch[0][lane]});
        }
    }

    // For avr/semantics.hpp.
    AVRLEAK_INLINE const Core &core() const { return program_.core; }
    AVRLEAK_INLINE Byte reg(unsigned n) const { return cell(n); }
    AVRLEAK_INLINE Byte saved_reg(unsigned n) const { return cell(n); }
    AVRLEAK_INLINE Byte flag(unsigned n) const { return copied(batch_.flags[n]); }
    AVRLEAK_INLINE Byte carry() const { return copied(carry_); }
    AVRLEAK_INLINE void set_reg(unsigned n, const Byte &value) {
        batch_.pairs.forget(n);
        replace(n, cells_[n], value);
    }
    AVRLEAK_INLINE void restore_reg(unsigned n, const Byte &value) { set_reg(n, value); }
    AVRLEAK_INLINE void set_flag(unsigned n, const Byte &value) {
        replace(Batch::kFirstFlag + n, batch_.flags[n], value);
        if (n == kC) carry_ = copied(value);
    }
    AVRLEAK_INLINE void set_copied_pair(unsigned low, const Word<Byte> &word, unsigned from) {
        batch_.pairs.copy(low, from);
        replace_pair(low, word);
    }
    AVRLEAK_INLINE void set_moved_pair(unsigned low, const Word<Byte> &word, int distance) {
        batch_.pairs.move(low, distance);
        replace_pair(low, word);
    }
    AVRLEAK_INLINE void move_pointer(const Instruction &, unsigned low, int distance) {
        const Byte old = reg(low), moved = old + Byte::constant(uint8_t(distance));
        replace(low, cells_[low], moved);
        int32_t &common = batch_.pairs[low];
        const uint8_t edge = distance > 0 ? 0xff : 0;
        if (common >= 0 && uint8_t(common) != edge) [[likely]] {
            common += distance;
            return;
        }
        batch_.pairs.move(low, distance);
        const Byte crosses = is_zero(old ^ Byte::constant(edge)), high = reg(low + 1);
        replace(low + 1, cells_[low + 1], distance > 0 ? high - crosses : high + crosses);
    }

    // A set flag is -1.
    static AVRLEAK_INLINE Sum<Byte> add(const Byte &a, const Byte &b, const Byte &carry) {
        const Byte value = a + b - carry, carries = (a & b) | ((a | b) & ~value);
        return {value, carries, spread(carries, 7)};
    }
    static AVRLEAK_INLINE Sum<Byte> subtract(const Byte &a, const Byte &b, const Byte &borrow) {
        const Byte value = a - b + borrow, borrows = value ^ ((a ^ b) & (b ^ value));
        return {value, borrows, spread(borrows, 7)};
    }
    static AVRLEAK_INLINE Sum<Byte> twice(const Byte &a, const Byte &carry) {
        return {a + a - carry, a, spread(a, 7)};
    }
    static AVRLEAK_INLINE Word<Byte> multiply(const Byte &a, const Byte &b, Signs signs) {
        return lane_products(a, b, signs);
    }

    AVRLEAK_INLINE Loaded<Byte> load_at(const Instruction &in, uint16_t address, uint64_t cycles) {
        if (access_[address] == Access::Ram) [[likely]]
            return {cell(address + ram_bias_)};
        const int delay = load_elsewhere(batch_, sp_, in, address, cycles);
        return {copied(batch_.scratch[2]), delay};
    }
    AVRLEAK_INLINE Byte load_io(const Instruction &in, uint16_t address, uint64_t cycles) {
        return load_at(in, address, cycles).value;
    }
    AVRLEAK_INLINE void store_at(const Instruction &in, uint16_t address, const Byte &value,
                                 uint64_t cycles) {
        if (access_[address] == Access::Ram) [[likely]]
            return set_cell(address + ram_bias_, value);
        batch_.scratch[2] = copied(value);
        give_back_registers();
        sp_ = store_elsewhere(batch_, sp_, in, address, cycles);
        carry_ = flag(kC);
    }
    // The pointer is read from its registers, and only if nothing is known of it.
    AVRLEAK_INLINE Loaded<Byte> load(const Instruction &in, const Word<Byte> &,
                                     uint16_t displacement, uint64_t cycles) {
        const int32_t common = pointer(in.r);
        if (common >= 0) return load_at(in, uint16_t(common + displacement), cycles);
        load_apart(batch_, in, displacement);
        return {copied(batch_.scratch[2])};
    }
    AVRLEAK_INLINE void store(const Instruction &in, const Word<Byte> &, uint16_t displacement,
                              const Byte &value, uint64_t cycles) {
        int32_t common = batch_.pairs[in.r];
        if (common >= 0) [[likely]]
            return store_at(in, uint16_t(common + displacement), value, cycles);
        batch_.scratch[2] = copied(value);
        common = pointer(in.r);
        if (common < 0) return store_apart(batch_, in, displacement);
        store_at(in, uint16_t(common + displacement), copied(batch_.scratch[2]), cycles);
    }
    AVRLEAK_INLINE Byte load_flash(const Instruction &in, const Far<Byte> &at) {
        spill(at.low, at.high, at.extended);
        const uint32_t leading = spilled_far(batch_, batch_.leader());
        if (batch_.everywhere(equals(at, leading))) return read_flash(*this, program_, in, leading);
        load_flash_each(batch_, in);
        return copied(batch_.scratch[3]);
    }
    AVRLEAK_INLINE void push(const Instruction &in, const Byte &value) {
        program_.check_push(in, sp_);
        set_cell(sp_-- + ram_bias_, value);
    }
    AVRLEAK_INLINE Byte pop(const Instruction &in) {
        program_.check_pop(in, ++sp_);
        return cell(sp_ + ram_bias_);
    }
    AVRLEAK_INLINE void require_zero(const Instruction &, const Byte &extension) const {
        if (!batch_.everywhere(is_zero(extension))) throw NeedsScalarCore{};
    }

    AVRLEAK_INLINE Next branch(const Instruction &in, const Byte &condition, uint64_t &cycles) {
        const LaneSet taking = lanes_of(condition) & batch_.lanes;
        if (taking == 0) return &in + 1;
        if (taking != batch_.lanes) [[unlikely]] {
            if (kMasked && skips_a_short_arm(in)) return begin_short_arm(in, condition, cycles);
            *parting_ = copied(condition);
            return leave(in.pc, Outcome::Branched);
        }
        cycles += in.taken_cycles;
        return jump(in, cycles);
    }
    AVRLEAK_INLINE Next jump(const Instruction &in, uint64_t cycles) const {
        if (cycles > batch_.max_cycles) throw NeedsScalarCore{};
        return &code_[in.target];
    }
    AVRLEAK_INLINE Next jump_to(const Instruction &in, const Far<Byte> &to, uint64_t &cycles) {
        if (cycles > batch_.max_cycles) throw NeedsScalarCore{};
        spill(to.low, to.high, to.extended);
        const uint32_t leading = spilled_far(batch_, batch_.leader());
        const Byte same = equals(to, leading);
        if (batch_.everywhere(same)) return program_.checked_target(in, leading);
        // A jump has changed nothing yet, so each group can start it again.
        if (in.control() != Control::IndirectJump) throw NeedsScalarCore{};
        cycles -= in.cycles;
        *parting_ = copied(same);
        return leave(in.pc, Outcome::JumpedApart);
    }
    AVRLEAK_INLINE Next call(const Instruction &in, uint64_t cycles) {
        ++depth_;
        return jump(in, cycles);
    }
    AVRLEAK_INLINE Next call_to(const Instruction &in, const Far<Byte> &to, uint64_t cycles) {
        ++depth_;
        return jump_to(in, to, cycles);
    }
    AVRLEAK_INLINE Next return_to(const Instruction &in, const Far<Byte> &to, uint64_t cycles) {
        const Next next = jump_to(in, to, cycles);
        return --depth_ < join_depth_ ? leave(next->pc, Outcome::Arrived) : next;
    }
    AVRLEAK_INLINE Next exit(const Instruction &in) { return leave(in.pc, Outcome::Arrived); }
    // Lanes that halt while others go on would never meet those again.
    AVRLEAK_INLINE Next halt(const Instruction &) {
        if (kMasked || !program_.is_checked_call(*batch_.phase)) throw NeedsScalarCore{};
        sp_ = batch_.phase->sp + core().pc_bytes;
        return leave(program_.job.exit, Outcome::Arrived);
    }
    AVRLEAK_INLINE void open_call(uint32_t entry) { open_calls_.open(entry, sp_); }
    AVRLEAK_INLINE void close_calls(const Instruction &in, uint64_t cycles) {
        if (open_calls_.empty()) return;
        close_each(batch_, open_calls_, sp_, in, cycles);
    }
    AVRLEAK_INLINE void mark(const Instruction &in, unsigned index, uint64_t cycles) {
        mark_each(batch_, in, index, cycles);
    }

  private:
    static constexpr uint32_t kLongestShortArm = 8;

    AVRLEAK_INLINE void write(Lanes &into, const Lanes &value) const {
        into = kMasked ? chosen(batch_.mask, value, into) : copied(value);
    }
    // To write a register under the mask would wait for its old value. So all lanes are written,
    // and those that do not run get theirs back at the end.
    AVRLEAK_INLINE void replace(unsigned n, Lanes &into, const Lanes &value) {
        if (kMasked && (replaced_ >> n & 1) == 0) [[unlikely]] {
            replaced_ |= uint64_t{1} << n;
            (*kept_)[n] = copied(into);
        }
        into = copied(value);
    }
    AVRLEAK_INLINE void replace_pair(unsigned low, const Word<Byte> &word) {
        replace(low, cells_[low], word.low);
        replace(low + 1, cells_[low + 1], word.high);
    }
    AVRLEAK_INLINE void give_back_registers(const Lanes &running) {
        AVRLEAK_EACH_LANE(n, kMasked ? replaced_ : 0) {
            const bool is_flag = n >= Batch::kFirstFlag;
            Lanes &own = is_flag ? batch_.flags[n - Batch::kFirstFlag] : cells_[n];
            own = chosen(running, own, (*kept_)[n]);
            if (!is_flag) batch_.pairs.forget(n);
        }
        replaced_ = 0;
    }
    AVRLEAK_INLINE void give_back_registers() { give_back_registers(batch_.mask); }

    // A few instructions that only compute are not worth two groups. All lanes run them, and those
    // that skip them get back their registers, flags and cycles.
    AVRLEAK_INLINE bool skips_a_short_arm(const Instruction &in) const {
        if (in.target <= in.next() || in.target > in.next() + kLongestShortArm) return false;
        for (Next arm = &in + 1; arm != &code_[in.target]; ++arm) {
            if (!arm->only_computes()) return false;
        }
        return true;
    }
    AVRLEAK_INLINE Next begin_short_arm(const Instruction &in, const Byte &skips, uint64_t cycles) {
        *parting_ = batch_.mask & ~skips;
        is_in_short_arm_ = true;
        watched_ = &code_[in.target];
        cycles_if_skipped_ = cycles + in.taken_cycles;
        replaced_before_arm_ = std::exchange(replaced_, 0);
        kept_ = &batch_.of_skipping_lanes;
        return &in + 1;
    }
    AVRLEAK_INLINE void end_short_arm(uint64_t cycles) {
        give_back_registers(*parting_);
        carry_ = flag(kC);
        is_in_short_arm_ = false;
        replaced_ = replaced_before_arm_;
        kept_ = &batch_.of_other_groups;
        // The way round takes one cycle, and no arm takes less.
        batch_.extra.save(batch_.mask ^ *parting_, cycles - cycles_if_skipped_);
    }

    // What `Pairs` has of a pointer, which is never `kUnknown`.
    AVRLEAK_INLINE int32_t pointer(unsigned low) const {
        const int32_t known = batch_.pairs[low];
        if (known != Pairs::kUnknown) [[likely]]
            return known;
        return find_pointer(batch_, low);
    }
    template <class... Operands>
    AVRLEAK_INLINE void spill(const Operands &...operands) const {
        Lanes *into = batch_.scratch;
        ((*into++ = copied(operands)), ...);
    }
    static AVRLEAK_INLINE Lanes equals(const Word<Byte> &word, uint32_t value) {
        return is_zero((word.low ^ Byte::constant(uint8_t(value))) |
                       (word.high ^ Byte::constant(uint8_t(value >> 8))));
    }
    static AVRLEAK_INLINE Lanes equals(const Far<Byte> &far, uint32_t value) {
        return equals(Word<Byte>{far.low, far.high}, value) &
               is_zero(far.extended ^ Byte::constant(uint8_t(value >> 16)));
    }
    AVRLEAK_INLINE Next leave(uint32_t pc, Outcome outcome) {
        left_at_ = pc;
        outcome_ = outcome;
        return nullptr;
    }

    // What follows is static, and takes its operands from `scratch`: a pointer to the running
    // machine would keep all of it out of the processor's registers.
    static AVRLEAK_NOINLINE int load_elsewhere(Batch &batch, uint16_t sp, const Instruction &in,
                                               uint16_t address, uint64_t cycles) {
        OpenCalls none;
        LaneMachine m(batch, sp, cycles, none);
        const Loaded<Byte> loaded =
            load_from(m, batch.program, in, m.access_[address], address, cycles);
        batch.scratch[2] = copied(loaded.value);
        return loaded.delay;
    }
    // Returns SP.
    static AVRLEAK_NOINLINE uint16_t store_elsewhere(Batch &batch, uint16_t sp,
                                                     const Instruction &in, uint16_t address,
                                                     uint64_t cycles) {
        OpenCalls none;
        LaneMachine m(batch, sp, cycles, none);
        store_to(m, batch.program, in, m.access_[address], address, batch.scratch[2], cycles);
        m.give_back_registers();
        if (address < MemoryMap::kRegisterCells) batch.pairs.forget(address);
        return m.sp();
    }
    static AVRLEAK_NOINLINE int32_t find_pointer(Batch &batch, unsigned low) {
        // A short pointer is not the pair, which `lpm` still moves as a whole.
        const bool is_short = batch.program.core.has_short_pointers;
        const Word<Byte> pointer{copied(batch.cells[low]),
                                 is_short ? Byte::constant(0) : copied(batch.cells[low + 1])};
        int32_t found = address_of_lane(batch, batch.leader(), low, 0);
        if (!batch.everywhere(equals(pointer, found))) [[unlikely]] {
            const Byte lows = chosen(batch.mask, pointer.low, Byte::constant(uint8_t(found)));
            const Byte highs =
                chosen(batch.mask, pointer.high, Byte::constant(uint8_t(found >> 8)));
            batch.pairs.apart(low).find(lows, highs, batch.program.memory, *batch.phase);
            found = Pairs::kApart;
        }
        if (!is_short) batch.pairs[low] = found;
        return found;
    }

    Lanes carry_;  // a copy of that flag, so that a long sum does not wait for memory
    OpenCalls &open_calls_;
    Batch &batch_;
    const Program &program_;
    Lanes *cells_, *parting_ = nullptr;
    const Instruction *code_;
    const Access *access_;
    uint32_t ram_bias_, left_at_ = 0;
    uint64_t first_cycle_;
    uint16_t sp_;
    int depth_ = 0, join_depth_ = 0;
    Outcome outcome_ = Outcome::Arrived;
    Next watched_ = nullptr;  // the join, or the end of a short arm
    uint64_t replaced_ = 0;   // a bit for each of `kept_` that is in use
    Batch::Kept *kept_ = &batch_.of_other_groups;
    // The lanes that a short arm is meant for are in `parting_`.
    bool is_in_short_arm_ = false;
    uint64_t cycles_if_skipped_ = 0, replaced_before_arm_ = 0;
};

}  // namespace
}  // namespace avrleak
