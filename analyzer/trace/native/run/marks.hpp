// What marks do. docs/soundness.md says what each one means for a verdict.
#pragma once

#include <algorithm>

#include "run/job.hpp"

namespace avrleak {

inline uint64_t mixed(uint64_t state, uint64_t value) {
    state = (state + value + 1) * 0x9e3779b97f4a7c15ULL;
    return state ^ (state >> 29);
}

// Counts the cycles between BEGIN and END.
struct Stopwatch {
    void start(uint64_t now) {
        if (!running) since = now;
        running = has_run = true;
    }
    void stop(uint64_t now) {
        if (running) counted += now - since;
        running = false;
    }
    uint64_t reading(uint64_t now) const { return counted + (running ? now - since : 0); }

    bool running = false, has_run = false;
    uint64_t since = 0, counted = 0;
};

// The calls in progress of functions that have a mark on their return. A return is such a
// call's own if it takes the return address that the call found on the stack, so neither a local
// subroutine's `ret` counts, nor one that another function shares.
class OpenCalls {
  public:
    // A jump back to the entry is the same call. One that nests too deeply frees nothing.
    void open(uint32_t entry, uint32_t sp, uint32_t link = 0) {
        const Call call{entry, sp, link};
        if (count_ < calls_.size() && std::find(begin(), end(), call) == end()) {
            calls_[count_++] = call;
        }
    }
    // Before a return. `pass(index)` gets each mark that it reaches; tail calls end together.
    // With a link register it is any jump, to `link`, and SP is as the jump leaves it.
    template <class Pass>
    void close(const Job &job, uint32_t sp, Pass pass, uint32_t link = 0) {
        const auto is_over = [&](Call call) {
            return call.sp < sp || (call.sp == sp && call.link == link);
        };
        while (count_ != 0 && is_over(calls_[count_ - 1])) {
            const Call call = calls_[--count_];
            for (size_t index = 0; call.sp == sp && index < job.marks.size(); ++index) {
                const Mark &mark = job.marks[index];
                if (mark.on_return && mark.pc == call.entry) pass(unsigned(index));
            }
        }
    }
    bool empty() const { return count_ == 0; }
    bool operator==(const OpenCalls &other) const {
        return std::equal(begin(), end(), other.begin(), other.end());
    }

  private:
    struct Call {
        uint32_t entry, sp, link;
        bool operator==(const Call &) const = default;
    };
    const Call *begin() const { return calls_.data(); }
    const Call *end() const { return calls_.data() + count_; }

    std::array<Call, 8> calls_{};
    size_t count_ = 0;
};

// `read(number)` gives a register's value.
template <class Read>
Extent marked_extent(const Mark &mark, Read read) {
    if (mark.length != 0) return {mark.place, mark.length};
    if (mark.kind == MarkKind::Stub) return {};
    const auto pair = [&](unsigned low) { return uint32_t(read(low) | read(low + 1) << 8); };
    const uint32_t count = mark.count != 0     ? mark.count
                           : mark.short_length ? uint32_t(read(mark.length_register))
                                               : pair(mark.length_register);
    return {pair(mark.pointer_register), count * mark.element_size};
}

// `run` is one run, or the prover's set of them. It has `time(mark)`, `known_register(number)`
// and `cover(index, extent)`. Each instruction set has a `marked_extent` for its program.
template <class Run, class Program, class Instruction>
void pass_mark(Run &&run, const Program &program, const Phase &phase, const Instruction &in,
               unsigned index) {
    const Mark &mark = program.job.marks[index];
    if (is_timing(mark.kind)) {
        if (program.is_checked_call(phase)) run.time(mark);
        return;
    }
    const auto read = [&](unsigned n) { return run.known_register(n); };
    run.cover(index, marked_extent(program, in, mark, read));
}

// What a channel gives where the inputs do not say. A constant would leave many loops endless.
inline uint8_t unchosen_byte(uint32_t channel, uint64_t position) {
    return uint8_t(mixed(mixed(channel, position), position) >> 32);
}

// What the marks of one concrete run read and record.
class RunMarks {
  public:
    // Beyond this, two runs are compared only if they disclose the very same.
    static constexpr size_t kLongestLog = 8192;

    void time(MarkKind kind, uint64_t now) {
        if (is_over_) return;
        kind == MarkKind::Begin ? watch.start(now) : watch.stop(now);
        untimed = mixed(untimed, uint64_t(kind) << 16);
    }

    // `byte_at(place)` gives a reference to the run's byte.
    template <class ByteAt>
    void cover(const Job &job, unsigned index, Extent extent, const uint8_t *inputs,
               ByteAt byte_at) {
        const MarkKind kind = job.marks[index].kind;
        if (kind == MarkKind::Random && watch.running) untimed = mixed(untimed, extent.length);
        if (discloses(kind)) {
            for (const uint32_t word : {index, extent.length}) {
                disclose(uint8_t(word));
                disclose(uint8_t(word >> 8));
            }
        }
        for (uint32_t at = extent.start; at < extent.start + extent.length; ++at) {
            uint8_t &byte = byte_at(at);
            if (fills(kind)) byte = next_of_stream(job, kind, inputs, byte);
            if (answers(kind)) byte = next_of_channel(job, job.marks[index].channel, inputs);
            if (discloses(kind)) disclose(byte);
        }
    }

    uint8_t next_of_channel(const Job &job, uint32_t channel, const uint8_t *inputs) {
        const uint64_t position = received[channel]++;
        const auto given = job.channels.find(channel);
        if (given == job.channels.end() || position >= given->second.length) {
            return unchosen_byte(channel, position);
        }
        return inputs[given->second.start + position];
    }

    void note_output(const Job &job, uint16_t address, uint64_t now) {
        if (!watch.running) return;
        outputs = mixed(mixed(outputs, address), watch.reading(now));
        if (address == job.timed_until_register && ++awaited_writes_ == job.timed_until_count) {
            watch.stop(now);
            is_over_ = true;
        }
    }

    Stopwatch watch;
    std::array<uint64_t, 3> consumed{};
    std::string log;         // for each mark that disclosed: its index, its length, the bytes
    uint64_t disclosed = 0;  // a digest of the whole log, however long
    uint64_t untimed = 0;    // a digest of where the count leaves time out: BEGIN, END, RANDOM
    uint64_t outputs = 0;    // a digest of the timed writes to peripherals, and their cycles
    std::map<uint32_t, uint64_t> received;  // the bytes of each channel so far

  private:
    uint8_t next_of_stream(const Job &job, MarkKind kind, const uint8_t *inputs, uint8_t old) {
        const Extent stream = job.streams[size_t(kind)];
        const uint64_t position = consumed[size_t(kind)]++;
        if (position < stream.length) return inputs[stream.start + position];
        // A spent stream must not turn constant, or a rejection loop would never end.
        return kind == MarkKind::Random ? unchosen_byte(0, position) : old;
    }
    void disclose(uint8_t byte) {
        disclosed = mixed(disclosed, byte);
        if (log.size() < kLongestLog) log += char(byte);
    }

    uint64_t awaited_writes_ = 0;
    bool is_over_ = false;
};

}  // namespace avrleak
