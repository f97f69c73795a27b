// What to run, as plain data: the one description that the native core and simavr both get.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace avrleak {

constexpr uint16_t kRampz = 0x5b, kEind = 0x5c, kSpl = 0x5d, kSph = 0x5e, kSreg = 0x5f;
constexpr uint32_t kAddressSpace = 0x10000;

// The first three fill memory, and number the input streams.
enum class MarkKind : uint8_t { Secret, Public, Random, Declassify, Begin, End };

struct Mark {
    MarkKind kind = MarkKind::Begin;
    uint32_t pc = 0;
    uint8_t pointer_register = 0, length_register = 0;
    uint16_t address = 0, length = 0;  // used in place of the registers if `length` is not 0
    bool short_length = false;         // the length is one register
};

struct Extent {
    uint32_t start = 0, length = 0;
};

struct Copy {
    uint16_t address = 0;
    Extent source;  // of the input bytes
};

// One call: a constructor, the set-up, or the checked call, which comes last.
struct Phase {
    uint32_t entry = 0;
    uint16_t sp = 0;
    std::vector<std::pair<uint16_t, uint8_t>> constants;
    std::vector<Copy> copies;
};

struct Job {
    std::string family, simavr_name;
    std::vector<std::string> features;
    uint8_t pc_bytes = 2;
    uint32_t flash_size = 0, ram_start = 0, ram_end = 0;
    std::vector<uint16_t> storage_registers;

    std::string flash;
    std::vector<Mark> marks;
    uint32_t exit = 0;  // the word that every phase returns to

    std::string memory;           // all of data space at the start
    std::vector<Extent> defined;  // the parts of it that hold more than a placeholder
    std::vector<Extent> guards;   // gaps around the declared buffers
    uint32_t stack_floor = 0;
    std::vector<Phase> phases;
    bool starts_timed = true;

    uint32_t input_size = 0;
    std::array<Extent, 3> streams;
};

inline uint64_t mixed(uint64_t state, uint64_t value) {
    state = (state + value + 1) * 0x9e3779b97f4a7c15ULL;
    return state ^ (state >> 29);
}

// What the marks of one concrete run read and record.
class MarkState {
  public:
    // The byte that a mark leaves where `old` stood.
    uint8_t apply(const Job &job, MarkKind kind, const uint8_t *inputs, uint8_t old) {
        uint8_t value = old;
        if (kind != MarkKind::Declassify) {
            const Extent stream = job.streams[size_t(kind)];
            const uint64_t position = consumed[size_t(kind)]++;
            if (position < stream.length) {
                value = inputs[stream.start + position];
            } else if (kind == MarkKind::Random) {
                // A spent stream must not turn constant, or a rejection loop would never end.
                value = static_cast<uint8_t>(mixed(mixed(0, position), position) >> 32);
            }
        }
        if (kind == MarkKind::Declassify || kind == MarkKind::Public) {
            disclosed = mixed(disclosed, value);
        }
        return value;
    }

    std::array<uint64_t, 3> consumed{};
    uint64_t disclosed = 0;  // a digest; only runs that agree on it are compared
};

// Counts the cycles between BEGIN and END.
struct Stopwatch {
    void start(uint64_t now) {
        if (!running) since = now;
        running = true;
    }
    void stop(uint64_t now) {
        if (running) counted += now - since;
        running = false;
    }
    void mark(MarkKind kind, uint64_t now) { kind == MarkKind::Begin ? start(now) : stop(now); }

    bool running = false;
    uint64_t since = 0, counted = 0;
};

inline bool is_timing(MarkKind kind) { return kind == MarkKind::Begin || kind == MarkKind::End; }

// `read(address)` gives a register's value.
template <class Read>
Extent marked_extent(const Mark &mark, Read read) {
    if (mark.length != 0) return {mark.address, mark.length};
    const auto pair = [&](unsigned low) { return uint32_t(read(low) | read(low + 1) << 8); };
    return {pair(mark.pointer_register),
            mark.short_length ? uint32_t(read(mark.length_register)) : pair(mark.length_register)};
}

}  // namespace avrleak
