// What the prover knows at one point of one path, and how two such states merge and compare.
#pragma once

#include <cstring>
#include <memory>
#include <unordered_set>

#include "avr/comparisons.hpp"
#include "prover/intervals.hpp"
#include "prover/progress.hpp"

namespace avrleak {

template <class Value>
class State;

constexpr size_t kBlock = 64;  // cells are scanned this many at a time

template <class Value>
struct Context : Progress<Program> {
    Intervals intervals;
    std::unordered_set<const State<Value> *> states{};
    std::vector<std::vector<Value>> spare_cells{};

    AVRLEAK_NOINLINE void sweep_tags() {
        intervals.begin_sweep();
        for (const State<Value> *state : states) {
            const std::vector<Value> &cells = state->cells;
            for (size_t block = 0; block < cells.size(); block += kBlock) {
                uint32_t any = 0;
                for (size_t i = 0; i < kBlock; ++i) any |= bits_of(cells[block + i]).raw;
                for (size_t i = 0; i < kBlock && any > Bits::kSecret; ++i) {
                    if (bits_of(cells[block + i]).tag() != 0)
                        intervals.keep(bits_of(cells[block + i]));
                }
            }
            intervals.keep_carry(bits_of(state->cells[kC]));
        }
        intervals.end_sweep(states.size() * program.memory.cell_count());
    }
};

struct AvrPosition : Position {
    uint16_t sp = 0;
    bool eeprom_may_be_busy = false;
    // The page of the EEPROM for which the controller's buffer may hold a secret.
    static constexpr int kNoPage = -1, kSomePage = -2;
    int loaded_page = kNoPage;
};

template <class Value>
class State : public AvrPosition {
  public:
    // The cells are the flags, then these, then the memory map's. The delay is the signed number of
    // cycles, on top of `cycles`, that secret branches have added and that may yet cancel.
    static constexpr size_t kCondition = 8, kDelay = 9, kData = 16;

    explicit State(Context<Value> &context)
        : cells((kData + context.program.memory.cell_count() + kBlock) / kBlock * kBlock),
          context_(context) {
        context_.states.insert(this);
    }
    State(const State &other) : AvrPosition(other), path(other.path), context_(other.context_) {
        // To assign to cells that are already there is many times quicker than to make them.
        if (!context_.spare_cells.empty()) {
            cells = std::move(context_.spare_cells.back());
            context_.spare_cells.pop_back();
        }
        cells = other.cells;
        context_.states.insert(this);
    }
    State &operator=(const State &) = delete;
    ~State() {
        context_.states.erase(this);
        context_.spare_cells.push_back(std::move(cells));
    }

    Value *data() { return cells.data() + kData; }

    // For marks.hpp.
    Bits bits_at(uint32_t place) { return bits_of(data()[context_.program.memory.cell(place)]); }
    void forget_history(uint32_t place, Bits bits) { overwrite(place, bits); }
    void overwrite(uint32_t place, Bits bits) {
        data()[context_.program.memory.cell(place)] = opaque<Value>(bits);
    }

    // Of a state that stands at a branch or a split.
    Value &condition() { return cells[kCondition]; }
    bool has_secret_choice() const { return bits_of(cells[kCondition]).secret() != 0; }
    void follow(bool taken) {
        const Instruction &in = *context_.program.at(pc);
        Value &condition = cells[kCondition];
        path = path & (taken ? condition : ~condition);
        condition = {};
        pc = taken ? in.target : in.next();
        cycles += taken ? in.taken_cycles : 0;
        if (taken) straight_from = in.target;
    }

    // Merging and covering do not follow a carry back to its addition.
    void forget_origin_of_carry() {
        cells[kC] = with_bits(cells[kC], bits_of(cells[kC]).tagged(0));
    }

    // Keeps what is known of each cell, and drops how it was computed.
    void forget_terms() {
        for (Value &cell : cells) cell = opaque<Value>(bits_of(cell));
        path = opaque<Value>({Bits::kSecret});
    }

    // Becomes a state that covers both. `secret_choice`: a secret decides which of them a run is
    // in.
    void merge(const State &other, bool secret_choice, Merging merging) {
        Intervals &intervals = context_.intervals;
        const auto merged = [&](size_t i, Bits bits) {
            return merging == Merging::Select
                       ? noted(TermOp::Select, bits, path, cells[i], other.cells[i])
                       : opaque<Value>(bits);
        };
        const auto joined = [&](size_t i) {
            return either(bits_of(cells[i]), bits_of(other.cells[i]), secret_choice);
        };
        const auto hull = [&](auto mine, auto theirs) {
            if (merging != Merging::Widen) return mine.hull(theirs);
            return theirs.contains(mine) ? theirs : decltype(theirs){};
        };
        const auto byte_hull = [&](size_t i) {
            return hull(intervals.span(bits_of(cells[i])), intervals.span(bits_of(other.cells[i])));
        };
        for (size_t i = next_difference(other, 0); i < cells.size();
             i = next_difference(other, i + 1)) {
            if (i < kData) {
                cells[i] = merged(i, joined(i));
            } else if (merging == Merging::Widen ? other.has_pair_at(i) : starts_word(other, i)) {
                const WordSpan both = hull(intervals.span(word(i)), intervals.span(other.word(i)));
                const auto [low, high] =
                    intervals.within({joined(i), joined(i + 1)}, both, byte_hull(i));
                cells[i] = merged(i, low);
                cells[i + 1] = merged(i + 1, high);
                ++i;
            } else {
                cells[i] = merged(i, intervals.within(joined(i), byte_hull(i)));
            }
        }
        path = path | other.path;
        eeprom_may_be_busy |= other.eeprom_may_be_busy;
        if (!covers_page(other))
            loaded_page = loaded_page == kNoPage ? other.loaded_page : kSomePage;
        const auto [earlier, later] = std::minmax({straight_from, other.straight_from});
        straight_from = falls_through(context_.program, earlier, later) ? later : pc;
    }

    // Whether every run in `other` is also a run in this state.
    bool covers(const State &other, bool secret_choice) const {
        const Intervals &intervals = context_.intervals;
        if (!covers_marks_of(other) || (other.eeprom_may_be_busy && !eeprom_may_be_busy) ||
            !covers_page(other) ||
            !falls_through(context_.program, other.straight_from, straight_from)) {
            return false;
        }
        for (size_t i = next_difference(other, 0); i < cells.size();
             i = next_difference(other, i + 1)) {
            const Bits mine = bits_of(cells[i]), theirs = bits_of(other.cells[i]);
            if (mine == theirs) continue;
            if (either(mine, theirs, secret_choice) != mine.tagged(0)) return false;
            if (mine.tag() != 0 && !intervals.span(mine).contains(intervals.span(theirs))) {
                return false;
            }
        }
        return covers_words(other);
    }

    // A digest of the known values among those that most likely steer the code.
    uint64_t known_values() const {
        constexpr uint32_t kFrames = 96, kGlobals = 512;
        const Job &job = context_.program.job;
        uint64_t digest = 1;
        const auto add = [&](uint32_t first, uint32_t end) {
            for (uint32_t cell = first; cell != end; ++cell) {
                const Bits bits = bits_of(cells[kData + cell]);
                digest = mixed(digest, bits.known() ? bits.min() : 0x100);
            }
        };
        const auto add_ram = [&](uint32_t first, uint32_t end) {
            const uint32_t bias = context_.program.memory.ram_bias;
            if (job.ram_start <= first && first < end) add(first + bias, end + bias);
        };
        add(0, MemoryMap::kRegisterCells);
        add_ram(sp + 1U, std::min<uint32_t>(sp + kFrames, context_.phase->sp + 1U));
        add_ram(job.ram_start, std::min({job.ram_start + kGlobals, job.stack_floor, job.ram_end}));
        return digest;
    }

    std::vector<Value> cells;
    Value path = Value::constant(0xff);  // true in the runs that are in this state

  private:
    Word<Bits> word(size_t low) const { return {bits_of(cells[low]), bits_of(cells[low + 1])}; }

    bool covers_page(const State &other) const {
        return other.loaded_page == kNoPage || loaded_page == kSomePage ||
               loaded_page == other.loaded_page;
    }

    bool has_pair_at(size_t low) const {
        return low + 1 != cells.size() && context_.intervals.is_pair(word(low));
    }

    size_t next_difference(const State &other, size_t i) const {
        for (; i < cells.size(); ++i) {
            while (i % kBlock == 0 && i + kBlock < cells.size() &&
                   std::memcmp(&cells[i], &other.cells[i], kBlock * sizeof(Value)) == 0) {
                i += kBlock;
            }
            if (cells[i] != other.cells[i]) break;
        }
        return i;
    }

    // A register pair, or two bytes of RAM that have an interval together or hold a count.
    bool starts_word(const State &other, size_t i) const {
        if (i + 1 == cells.size() || cells[i + 1] == other.cells[i + 1]) return false;
        const WordSpan mine = context_.intervals.span(word(i));
        const WordSpan theirs = context_.intervals.span(other.word(i));
        const bool are_near =
            mine.width == 0 && theirs.width == 0 && mine.hull(theirs).width < 0x80;
        return (are_near && i >= kData + MemoryMap::kFirstRamCell) ||
               (i < kData + MemoryMap::kRegisterCells && i % 2 == 0) ||
               context_.intervals.is_pair(word(i)) || context_.intervals.is_pair(other.word(i));
    }

    bool covers_words(const State &other) const {
        const Intervals &intervals = context_.intervals;
        std::unordered_multimap<uint16_t, size_t> holders;
        for (size_t i = kData; i < cells.size(); ++i) {
            if (bits_of(cells[i]).tag() != 0) holders.emplace(bits_of(cells[i]).tag(), i);
        }
        for (const auto &holder : holders) {
            const Bits high = bits_of(cells[holder.second]);
            for (auto [low, end] = holders.equal_range(intervals.low_tag(high)); low != end;
                 ++low) {
                const Word<Bits> theirs{bits_of(other.cells[low->second]),
                                        bits_of(other.cells[holder.second])};
                if (!intervals.word_span(high).contains(intervals.span(theirs))) return false;
            }
        }
        return true;
    }

    Context<Value> &context_;
};

}  // namespace avrleak
