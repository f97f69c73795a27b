// The machine whose word is a vector. It runs one group of lanes until they part or arrive.
#pragma once

#include "armv6m/lanes/vector.hpp"
#include "armv6m/phases.hpp"
#include "armv6m/words.hpp"
#include "lanes/extra_cycles.hpp"

namespace avrleak::armv6m {
namespace {  // NOLINT(cert-dcl59-cpp): each width is compiled for its own instruction set

struct Cursor {
    Lanes mask;
    LaneSet lanes;
    uint32_t pc, sp;
    int depth;
    uint64_t cycles;  // each lane has these, and its own `extra`
};

struct Group : Cursor {
    OpenCalls open_calls;
};

// What the groups of one batch share.
struct Batch {
    const Program &program;
    uint64_t max_cycles;
    WrittenPages pages;
    Lanes *memory;
    Lanes registers[kRegisters], flags[4];
    Lanes pointer, value;  // operands that are read one lane at a time
    const Phase *phase;
    std::array<const uint8_t *, kLanes> inputs;
    ExtraCycles<Lanes, kLanes> extra;
    std::array<RunMarks, kLanes> marks;
};

struct LaneWord {
    uint32_t value;

    static LaneWord constant(uint32_t value) { return {value}; }
};
LaneWord operator&(LaneWord a, LaneWord b) { return {a.value & b.value}; }
LaneWord operator|(LaneWord a, LaneWord b) { return {a.value | b.value}; }
LaneWord shift_left(LaneWord a, unsigned n) { return {a.value << n}; }
LaneWord shift_right(LaneWord a, unsigned n) { return {a.value >> n}; }

// One lane, for whatever is not the same plain RAM in all of them.
struct OneLane {
    using Word = LaneWord;

    Batch &batch;
    size_t lane;
    uint64_t cycles = 0;

    Word read(uint32_t cell, unsigned) const {
        return {batch.memory[cell / 4][lane] >> cell % 4 * 8};
    }
    void write(uint32_t cell, unsigned size, Word value) const {
        uint32_t &word = batch.memory[cell / 4][lane];
        word = with_part(Word{word}, cell % 4, size, value).value;
        batch.pages.note(cell);
    }
    static void note_flash_load(uint32_t, unsigned, uint64_t) {}
    Word load_outside(uint32_t pointer, unsigned size) const {
        return {
            outside_word(batch.program.job, batch.marks[lane], batch.inputs[lane], pointer, size)};
    }

    uint8_t known_register(unsigned n) const {
        return uint8_t(batch.registers[n / 4][lane] >> n % 4 * 8);
    }
    void time(const Mark &mark) const {
        batch.marks[lane].time(mark.kind, cycles + batch.extra[lane]);
    }
    void cover(unsigned index, Extent extent) const {
        const auto word_at = [&](uint32_t place) -> uint32_t & {
            if (is_register_place(place))
                return batch.registers[(place - kRegisterPlaces) / 4][lane];
            batch.pages.note(place);
            return batch.memory[place / 4][lane];
        };
        constexpr unsigned kLowestByte = std::endian::native == std::endian::little ? 0 : 3;
        batch.marks[lane].cover(
            batch.program.job, index, extent, batch.inputs[lane], [&](uint32_t place) -> uint8_t & {
                return reinterpret_cast<uint8_t *>(&word_at(place))[place % 4 ^ kLowestByte];
            });
    }
};

template <bool kMasked>
class LaneMachine {
  public:
    using Word = Lanes;
    using Next = const Instruction *;
    static constexpr bool kSkipsDeadFlags = true;

    AVRLEAK_INLINE LaneMachine(Batch &batch, Group &group, Join join)
        : group_(group),
          batch_(batch),
          program_(batch.program),
          access_(batch.program.memory.access_in(*batch.phase).data()),
          lanes_(group.lanes),
          ram_origin_(batch.program.memory.ram_origin),
          ram_size_(batch.program.memory.ram_size),
          join_(join),
          leader_(__builtin_ctzll(group.lanes)) {}

    // Unless the group arrived, it stands at an instruction that sends `parting` another way.
    AVRLEAK_INLINE Outcome run(Lanes &parting) {
        const Instruction *const join =
            join_.pc == Join::kOnReturn ? nullptr : program_.at(join_.pc);
        uint64_t cycles = group_.cycles;
        parting_ = &parting;
        for (Next next = program_.at(group_.pc); next != nullptr;) {
            if (kMasked && next == join && group_.depth == join_.depth) {
                leave(next->pc, Outcome::Arrived);
                break;
            }
            next = execute(*this, *next, cycles);
        }
        group_.cycles = cycles;
        return outcome_;
    }

    // For phases.hpp.
    static Word residue() { return Word::constant(0); }
    template <class Use>
    void inputs(const Copy &copy, Use use) const {
        for (uint32_t at = copy.source.start; at < copy.source.start + copy.source.length; ++at) {
            Lanes value;
            for (size_t lane = 0; lane < kLanes; ++lane) value[lane] = batch_.inputs[lane][at];
            use(1, value);
        }
    }
    static void note_input(uint32_t, unsigned) {}
    void begin_stack(uint32_t sp) { set_reg(kSp, Word::constant(ram_origin_ + sp)); }
    bool holds(uint32_t cell, uint8_t value) const {
        return is_everywhere(read(cell, 1) & Word::constant(0xff), value);
    }
    void start_watch() {
        AVRLEAK_EACH_LANE(lane, lanes_)
        batch_.marks[lane].watch.start(group_.cycles + batch_.extra[lane]);
    }

    // For semantics.hpp.
    AVRLEAK_INLINE Word reg(unsigned n) const { return copied(batch_.registers[n]); }
    AVRLEAK_INLINE Word saved_reg(unsigned n) const { return reg(n); }
    AVRLEAK_INLINE Word flag(unsigned n) const { return copied(batch_.flags[n]); }
    AVRLEAK_INLINE void set_reg(unsigned n, const Word &value) { put(batch_.registers[n], value); }
    AVRLEAK_INLINE void set_flag(unsigned n, const Word &value) { put(batch_.flags[n], value); }
    AVRLEAK_INLINE void set_sp(const Instruction &in, const Word &pointer) {
        group_.sp = program_.checked_sp(*batch_.phase, in, known(pointer));
        set_reg(kSp, pointer);
    }
    AVRLEAK_INLINE void require_zero(const Instruction &, const Word &value, Fault) const {
        if (!is_everywhere(value, 0)) throw NeedsScalarCore{};
    }
    AVRLEAK_INLINE void require_thumb(const Instruction &, const Word &target) const {
        if (!is_everywhere(target & Word::constant(1), 1)) throw NeedsScalarCore{};
    }

    AVRLEAK_INLINE Word read(uint32_t cell, unsigned size) const {
        return size == 4 ? copied(batch_.memory[cell / 4])
                         : shift_right(batch_.memory[cell / 4], cell % 4 * 8);
    }
    AVRLEAK_INLINE void write(uint32_t cell, unsigned size, const Word &value) {
        Lanes &word = batch_.memory[cell / 4];
        const Word mask = Word::constant(mask_of(size) << cell % 4 * 8);
        put(word,
            size == 4 ? copied(value) : (word & ~mask) | (shift_left(value, cell % 4 * 8) & mask));
        batch_.pages.note(cell);
    }
    template <unsigned kSize>
    AVRLEAK_INLINE Word load(const Instruction &in, const Word &pointer, uint64_t) {
        const uint32_t first = leading(pointer);
        const bool is_one = is_everywhere(pointer, first);
        if (is_one && is_plain<kSize>(access_, ram_size_, first - ram_origin_))
            return read(first - ram_origin_, kSize);
        batch_.pointer = copied(pointer);
        gather(batch_, lanes_, in, kSize, is_one);
        return copied(batch_.value);
    }
    template <unsigned kSize>
    AVRLEAK_INLINE void store(const Instruction &in, const Word &pointer, const Word &value) {
        const uint32_t first = leading(pointer);
        if (is_everywhere(pointer, first) &&
            is_plain<kSize>(access_, ram_size_, first - ram_origin_)) {
            return write(first - ram_origin_, kSize, value);
        }
        batch_.pointer = copied(pointer);
        batch_.value = copied(value);
        scatter(batch_, lanes_, in, kSize);
    }
    AVRLEAK_INLINE void save(const Instruction &in, const Word &pointer, unsigned n) {
        store<4>(in, pointer, reg(n));
    }
    AVRLEAK_INLINE void restore(const Instruction &in, const Word &pointer, unsigned n, uint64_t) {
        set_reg(n, load<4>(in, pointer, 0));
    }
    static void note_popped_pc(const Instruction &, const Word &, const Word &) {}

    AVRLEAK_INLINE Next branch(const Instruction &in, const Word &condition, uint64_t &cycles) {
        const LaneSet taking = lanes_of(condition) & lanes_;
        if (taking == 0) return &in + 1;
        if (taking != lanes_) {
            *parting_ = copied(condition);
            return leave(in.pc, Outcome::Branched);
        }
        cycles += in.taken_cycles;
        return jump(in, cycles);
    }
    AVRLEAK_INLINE Next jump(const Instruction &in, uint64_t cycles) const {
        if (cycles > batch_.max_cycles) throw NeedsScalarCore{};
        return &in + in.distance;
    }
    AVRLEAK_INLINE Next call(const Instruction &in, uint64_t cycles) {
        ++group_.depth;
        return jump(in, cycles);
    }
    AVRLEAK_INLINE Next call_to(const Instruction &in, const Word &to, uint64_t cycles) {
        ++group_.depth;
        return target_of(in, known(to), cycles);
    }
    AVRLEAK_INLINE Next jump_to(const Instruction &in, const Word &to, uint64_t &cycles) {
        const uint32_t first = leading(to);
        if (is_everywhere(to, first)) {
            if (!group_.open_calls.empty()) close_calls(batch_, group_, in, first / 2, cycles);
            return target_of(in, first, cycles);
        }
        // A jump through a register has changed nothing yet, so each group can start it again.
        if (in.flow != Control::IndirectJump || in.op == Op::PopPc) throw NeedsScalarCore{};
        cycles -= in.cycles;
        *parting_ = is_zero(to ^ Word::constant(first));
        return leave(in.pc, Outcome::JumpedApart);
    }
    AVRLEAK_INLINE Next return_to(const Instruction &in, const Word &to, uint64_t cycles) {
        const Next next = jump_to(in, to, cycles);
        return --group_.depth < join_.depth ? leave(next->pc, Outcome::Arrived) : next;
    }
    AVRLEAK_INLINE Next exit(const Instruction &in) { return leave(in.pc, Outcome::Arrived); }
    // Lanes that halt while others go on would never meet those again.
    AVRLEAK_INLINE Next halt(const Instruction &) {
        if (kMasked || !program_.is_checked_call(*batch_.phase)) throw NeedsScalarCore{};
        group_.sp = batch_.phase->sp;
        return leave(program_.job.exit, Outcome::Arrived);
    }
    AVRLEAK_INLINE void open_call(uint32_t entry) {
        group_.open_calls.open(entry, group_.sp, known(reg(kLr)) / 2);
    }
    AVRLEAK_INLINE void mark(const Instruction &in, unsigned index, uint64_t cycles) {
        mark_each(batch_, lanes_, in, index, cycles);
    }

  private:
    AVRLEAK_INLINE void put(Lanes &into, const Lanes &value) const {
        AVRLEAK_EACH_VECTOR(i) {
            const Vector old = into.part[i];
            into.part[i] =
                kMasked ? old ^ ((old ^ value.part[i]) & group_.mask.part[i]) : value.part[i];
        }
    }
    AVRLEAK_INLINE uint32_t leading(const Word &word) const {
        if (!kMasked) return word.part[0][0];
        batch_.pointer = copied(word);
        return batch_.pointer[leader_];
    }
    AVRLEAK_INLINE bool is_everywhere(const Word &word, uint32_t value) const {
        return (lanes_of(is_zero(word ^ Word::constant(value))) & lanes_) == lanes_;
    }
    AVRLEAK_INLINE uint32_t known(const Word &word) const {
        const uint32_t first = leading(word);
        if (!is_everywhere(word, first)) throw NeedsScalarCore{};
        return first;
    }
    AVRLEAK_INLINE Next target_of(const Instruction &in, uint32_t pointer, uint64_t cycles) const {
        if (cycles > batch_.max_cycles) throw NeedsScalarCore{};
        return program_.checked_target(in, pointer / 2);
    }
    AVRLEAK_INLINE Next leave(uint32_t pc, Outcome outcome) {
        group_.pc = pc;
        outcome_ = outcome;
        return nullptr;
    }

    // What follows is static, and takes its operands from the batch: a pointer to the running
    // machine would keep all of it out of the processor's registers.
    static AVRLEAK_NOINLINE void gather(Batch &batch, LaneSet lanes, const Instruction &in,
                                        unsigned size, bool is_one) {
        const MemoryMap &memory = batch.program.memory;
        AVRLEAK_EACH_LANE(lane, lanes) {
            OneLane one{batch, lane};
            const uint32_t pointer = batch.pointer[lane], address = pointer - memory.ram_origin;
            if (address % size == 0 &&
                is_plain<4>(memory.access.data(), memory.ram_size, address & ~3U)) {
                batch.value[lane] = one.read(address, size).value;
                continue;
            }
            batch.value[lane] =
                load_from(one, batch.program, *batch.phase, in, pointer, size, 0).value;
            if (is_one && memory.is_flash(pointer, pointer) &&
                !memory.holds_input(pointer, pointer + size - 1)) {
                batch.value = Lanes::constant(batch.value[lane]);
                return;
            }
        }
    }
    static AVRLEAK_NOINLINE void scatter(Batch &batch, LaneSet lanes, const Instruction &in,
                                         unsigned size) {
        AVRLEAK_EACH_LANE(lane, lanes) {
            OneLane one{batch, lane};
            store_to(one, batch.program, *batch.phase, in, batch.pointer[lane], size,
                     {batch.value[lane]});
        }
    }
    static AVRLEAK_NOINLINE void mark_each(Batch &batch, LaneSet lanes, const Instruction &in,
                                           unsigned index, uint64_t cycles) {
        AVRLEAK_EACH_LANE(lane, lanes)
        pass_mark(OneLane{batch, lane, cycles}, batch.program, *batch.phase, in, index);
    }
    static AVRLEAK_NOINLINE void close_calls(Batch &batch, Group &group, const Instruction &in,
                                             uint32_t to, uint64_t cycles) {
        group.open_calls.close(
            batch.program.job, group.sp,
            [&](unsigned index) { mark_each(batch, group.lanes, in, index, cycles); }, to);
    }

    Group &group_;
    Batch &batch_;
    const Program &program_;
    Lanes *parting_ = nullptr;
    const Access *access_;
    LaneSet lanes_;
    uint32_t ram_origin_, ram_size_;
    Join join_;
    size_t leader_;
    Outcome outcome_ = Outcome::Arrived;
};

// For lanes/lockstep.hpp.
struct WordLanes {
    using Program = armv6m::Program;
    using Lanes = armv6m::Lanes;
    using Group = armv6m::Group;
    static constexpr size_t kLanes = armv6m::kLanes;
    static constexpr LaneSet kAll = (LaneSet{1} << kLanes) - 1;

    WordLanes(const Program &program, uint64_t max_cycles)
        : batch{program, max_cycles, WrittenPages(program), nullptr, {}, {}, {}, {}, nullptr, {},
                {},      {}},
          memory(new Lanes[batch.pages.word_count()]) {
        batch.memory = memory.get();
    }

    void reset_memory() {
        batch.pages.restore(
            [&](uint32_t index, uint32_t value) { memory[index] = Lanes::constant(value); });
    }
    void enter_phase(Group &all) {
        LaneMachine<false> machine(batch, all, {});
        enter(machine, batch.program, *batch.phase);
    }
    template <bool kMasked>
    AVRLEAK_NOINLINE Outcome run(Group &group, Join join, Lanes &parting) {
        return LaneMachine<kMasked>(batch, group, join).run(parting);
    }

    Batch batch;
    std::unique_ptr<Lanes[]> memory;
};

}  // namespace
}  // namespace avrleak::armv6m
