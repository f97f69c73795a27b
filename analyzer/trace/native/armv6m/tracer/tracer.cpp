// The scalar core: one concrete run, which also follows where the secret goes.
#include "armv6m/engines.hpp"
#include "armv6m/phases.hpp"
#include "armv6m/tracer/tainted.hpp"
#include "armv6m/words.hpp"
#include "tracer/follower.hpp"

namespace avrleak::armv6m {
namespace {

class Tracer : public Follower<Program, Tainted, kRegisters> {
  public:
    using Word = Tainted;
    using Next = const Instruction *;
    static constexpr bool kSkipsDeadFlags = false;

    Tracer(const Program &program, const std::vector<uint32_t> &functions, uint64_t max_cycles)
        : Follower(program, functions, max_cycles),
          ram_origin_(program.memory.ram_origin),
          ram_size_(program.memory.ram_size),
          pages_(program),
          words_(kRegisters + pages_.word_count()),
          access_(program.memory.access) {
        followed_cells_ = words_.data();
    }

    // Without `secret`, nothing is followed but the time.
    Timing time(const uint8_t *inputs, const uint8_t *secret) {
        begin_run(inputs, secret);
        pages_.restore([&](uint32_t index, uint32_t value) {
            words_[kRegisters + index] = {value, 0};
        });
        if (!job_.phases.front().is_start_up) watch_preset_data();
        for (const Phase &phase : job_.phases) run_phase(phase);
        return end_run();
    }
    std::string state() {
        std::string bytes;
        const auto append = [&](Word word) {
            for (unsigned n = 0; n < 4; ++n) bytes += char(word.value >> 8 * n);
        };
        for (uint32_t cell = 0; cell < ram_size_; cell += 4) append(read(cell, 4));
        for (unsigned n = 0; n < kRegisters; ++n)
            append(read_place(*this, program_, kRegisterPlaces + 4 * n, 4));
        return bytes;
    }

    // For phases.hpp.
    static Word residue() { return {}; }
    template <class Use>
    void inputs(const Copy &copy, Use use) const {
        for (uint32_t at = copy.source.start; at < copy.source.start + copy.source.length; ++at) {
            use(1, Word{inputs_[at], secret_ != nullptr ? secret_[at] : 0U});
        }
    }
    void note_input(uint32_t address, unsigned size) { touch(address, size, false); }
    void begin_stack(uint32_t sp) { words_[kSp] = Word::constant(ram_origin_ + sp); }
    bool holds(uint32_t cell, uint8_t value) const { return read(cell, 1).value == value; }

    // For bus.hpp.
    AVRLEAK_INLINE Word read(uint32_t cell, unsigned size) const {
        return shift_right(words_[kRegisters + cell / 4], cell % 4 * 8) &
               Word::constant(mask_of(size));
    }
    AVRLEAK_INLINE void write(uint32_t cell, unsigned size, Word value) {
        Word &word = words_[kRegisters + cell / 4];
        if (join_ != nullptr) regions_.note_write(kRegisters + cell / 4, word);
        const uint32_t shift = cell % 4 * 8, mask = mask_of(size) << shift;
        word = {(word.value & ~mask) | (value.value << shift & mask),
                (word.secret & ~mask) | (value.secret << shift & mask)};
        pages_.note(cell);
    }
    void note_flash_load(uint32_t pointer, unsigned, uint64_t cycles) {
        if (!program_.memory.has_slow_flash) return;
        record(pointer);
        note_inexact(pointer, cycles);
    }
    Word load_outside(uint32_t pointer, unsigned size) {
        return Word::constant(outside_word(job_, marks_, inputs_, pointer, size));
    }

    // For semantics.hpp.
    AVRLEAK_INLINE Word reg(unsigned n) { return seen(words_[n]); }
    AVRLEAK_INLINE Word flag(unsigned n) const { return flags_[n]; }
    AVRLEAK_INLINE void set_reg(unsigned n, Word value) { words_[n] = value; }
    AVRLEAK_INLINE void set_flag(unsigned n, Word value) { flags_[n] = value; }
    AVRLEAK_INLINE void set_sp(const Instruction &in, Word pointer) {
        note_sp(program_.checked_sp(*phase_, in, pointer.value));
        words_[kSp] = Word::constant(pointer.value);
    }

    template <unsigned kSize>
    AVRLEAK_INLINE Word load(const Instruction &in, Word pointer, uint64_t cycles) {
        return seen(chosen_by(pointer, load_unseen<kSize>(in, pointer, cycles)));
    }
    template <unsigned kSize>
    AVRLEAK_INLINE void store(const Instruction &in, Word pointer, Word value) {
        const uint32_t address = pointer.value - ram_origin_;
        if (is_plain<kSize>(access_.data(), ram_size_, address))
            return write(address, kSize, chosen_by(pointer, value));
        store_elsewhere(in, pointer.value, kSize, chosen_by(pointer, value));
    }
    // To save and restore the caller's registers is neither to see nor to change them.
    AVRLEAK_INLINE Word saved_reg(unsigned n) const { return words_[n]; }
    AVRLEAK_INLINE void save(const Instruction &in, Word pointer, unsigned n) {
        returns_.note_push(pointer.value + 1);
        if (n == kLr) returns_.note_call(pointer.value, words_[n].value);
        store<4>(in, pointer, words_[n]);
    }
    AVRLEAK_INLINE void restore(const Instruction &in, Word pointer, unsigned n, uint64_t cycles) {
        words_[n] = load_unseen<4>(in, pointer, cycles);
        regions_.note_restored(n, words_[n]);
    }
    void note_popped_pc(const Instruction &in, Word pointer, Word target) {
        if (!returns_.note_return(pointer.value, target.value)) {
            throw Stop{Fault::OverwrittenReturn, in.pc, pointer.value};
        }
        note_inexact(0, 0);
    }
    static void require_zero(const Instruction &in, Word value, Fault fault) {
        if (value.value != 0) throw Stop{fault, in.pc};
    }
    static void require_thumb(const Instruction &in, Word target) {
        if (target.value % 2 == 0) throw Stop{Fault::NotThumb, in.pc, target.value};
    }

    AVRLEAK_INLINE Next branch(const Instruction &in, Word condition, uint64_t &cycles) {
        const unsigned taken = condition.value & 1U;
        note_outcome(in, taken, condition.secret, cycles);
        if (in.is_in_slow_flash) note_inexact(2 * in.pc + taken, cycles);
        if (taken == 0) return &in + 1;
        cycles += in.taken_cycles;
        check_budget(in, cycles);
        return &in + in.distance;
    }
    AVRLEAK_INLINE Next jump(const Instruction &in, uint64_t cycles) {
        return jumped(in, &in + in.distance, cycles);
    }
    Next call(const Instruction &in, uint64_t cycles) {
        return called(in, &in + in.distance, cycles);
    }
    Next jump_to(const Instruction &in, Word to, uint64_t cycles) {
        close_calls(in, to, cycles);
        return jumped(in, resolve(in, to, cycles), cycles);
    }
    Next call_to(const Instruction &in, Word to, uint64_t cycles) {
        return called(in, resolve(in, to, cycles), cycles);
    }
    AVRLEAK_NOINLINE Next return_to(const Instruction &in, Word to, uint64_t cycles) {
        close_calls(in, to, cycles);
        return returned(in, resolve(in, to, cycles), cycles);
    }

    void open_call(uint32_t entry) { open_calls_.open(entry, sp(), words_[kLr].value / 2); }
    AVRLEAK_NOINLINE void mark(const Instruction &in, unsigned index, uint64_t cycles) {
        follow_mark<Tracer>(in, index, cycles);
    }

    // For follower.hpp.
    uint8_t known_register(unsigned n) const { return uint8_t(words_[n / 4].value >> n % 4 * 8); }
    void cover(unsigned index, Extent extent, bool secret) {
        std::vector<uint8_t> bytes(extent.length);
        marks_.cover(job_, index, extent, inputs_, [&](uint32_t place) -> uint8_t & {
            return bytes[place - extent.start] =
                       uint8_t(read_place(*this, program_, place, 1).value);
        });
        for (uint32_t n = 0; n < extent.length; ++n) {
            write_place(*this, program_, extent.start + n, 1, Word{bytes[n], secret ? 0xffU : 0});
            touch(extent.start + n, 1, false);
        }
    }

  private:
    uint32_t sp() const { return words_[kSp].value - ram_origin_; }
    static AVRLEAK_INLINE Word chosen_by(Word pointer, Word value) {
        return {value.value, pointer.secret != 0 ? ~0U : value.secret};
    }

    void close_calls(const Instruction &in, Word to, uint64_t cycles) {
        open_calls_.close(
            job_, sp(), [&](unsigned index) { mark(in, index, cycles); }, to.value / 2);
    }

    void run_phase(const Phase &phase) {
        begin_phase(phase);
        enter(*this, program_, phase);
        if (phase.is_start_up) access_ = program_.memory.access_in(phase);
        all_cycles_ = run(program_.at(phase.entry), all_cycles_);
        if (!result_.halted_at) program_.check_exit(phase, sp());
        if (!phase.is_start_up) return;
        access_ = program_.memory.access;
        watch_preset_data();
    }
    AVRLEAK_NOINLINE uint64_t run(Next next, uint64_t cycles) {
        while (next != nullptr) {
            if (next == join_) close_regions(next->pc, cycles);
            next = execute(*this, *next, cycles);
        }
        return cycles;
    }

    void watch_preset_data() {
        if (secret_ == nullptr) return;
        for (const Extent extent : job_.preset) {
            const auto first = access_.begin() + extent.start;
            std::replace(first, first + extent.length, Access::Ram, Access::Pristine);
        }
    }
    // These bytes no longer count as having their start-up values.
    void touch(uint32_t first, unsigned size, bool is_read) {
        for (uint32_t address = first; address - first < size && address < ram_size_; ++address) {
            if (access_[address] != Access::Pristine) continue;
            access_[address] = Access::Ram;
            if (is_read) result_.pristine_reads.push_back(address);
        }
    }
    template <unsigned kSize>
    AVRLEAK_INLINE Word load_unseen(const Instruction &in, Word pointer, uint64_t cycles) {
        const uint32_t address = pointer.value - ram_origin_;
        if (is_plain<kSize>(access_.data(), ram_size_, address)) return read(address, kSize);
        return load_elsewhere(in, pointer, kSize, cycles);
    }
    AVRLEAK_NOINLINE Word load_elsewhere(const Instruction &in, Word pointer, unsigned size,
                                         uint64_t cycles) {
        touch(pointer.value - ram_origin_, size, true);
        return load_from(*this, program_, *phase_, in, pointer.value, size, cycles);
    }
    AVRLEAK_NOINLINE void store_elsewhere(const Instruction &in, uint32_t pointer, unsigned size,
                                          Word value) {
        touch(pointer - ram_origin_, size, false);
        store_to(*this, program_, *phase_, in, pointer, size, value);
    }

    // Two runs pay the same for what has no exact cost if they do the same of it, at the same
    // times.
    AVRLEAK_NOINLINE void note_inexact(uint32_t what, uint64_t cycles) {
        if (!marks_.watch.running) return;
        flash_loads_ =
            mixed(mixed(flash_loads_, what), cycles == 0 ? 0 : marks_.watch.reading(cycles));
    }
    Next resolve(const Instruction &in, Word to, uint64_t cycles) {
        note_target(in, to.value / 2, to.secret != 0, cycles);
        const Next next = program_.checked_target(in, to.value / 2);
        if (in.is_in_slow_flash || next->is_in_slow_flash) note_inexact(to.value, cycles);
        return next;
    }

    std::array<Word, 4> flags_{};
    uint32_t ram_origin_, ram_size_;
    WrittenPages pages_;
    std::vector<Word> words_;  // the registers, and then memory
    std::vector<Access> access_;
};

}  // namespace

Trace trace(const Program &program, const uint8_t *inputs, const uint8_t *secret,
            const std::vector<uint32_t> &functions, const std::vector<uint32_t> &watched,
            uint64_t max_cycles) {
    return Tracer(program, functions, max_cycles).trace<Tracer>(inputs, secret, watched);
}

size_t time_each(const Program &program, const uint8_t *inputs, size_t runs, uint64_t max_cycles,
                 Timing *timings, Logs &logs) {
    const std::vector<uint32_t> no_functions;
    Tracer tracer(program, no_functions, max_cycles);
    return time_each_in(tracer, inputs, runs, timings, logs);
}

}  // namespace avrleak::armv6m
