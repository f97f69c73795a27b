// How one concrete run computed its branches from its inputs, as far as that is worth solving.
// No verdict rests on it: whatever inputs it suggests are run.
#pragma once

#include <memory>
#include <string_view>
#include <unordered_map>

#include "run/terms.hpp"

namespace avrleak {

// A branch, or a declassified byte, whose value has a term.
struct Choice {
    static constexpr uint32_t kDisclosure = UINT32_MAX;

    uint32_t pc = 0, term = 0;
};

// The listing of one choice, and of the earlier ones that the same input bytes steer.
struct Slice {
    Listing listing;                                    // a `variable`'s number is its input byte
    std::vector<std::pair<uint32_t, uint32_t>> values;  // a line, and its value; the choice's first
};

class Tape {
  public:
    static constexpr uint32_t kNone = 0, kLost = 1;  // terms of a constant, and of too long a story

    Tape();

    uint32_t variable(uint32_t offset, uint8_t value);
    uint32_t constant(uint32_t value);
    uint32_t note(TermOp op, uint32_t value, std::array<uint32_t, 3> arguments, uint8_t number);
    void choose(uint32_t pc, uint32_t term);

    // Only the input bytes of `free` may change. Empty if none of those steers the choice.
    Slice slice(size_t choice, std::string_view free, size_t most_lines) const;
    uint32_t value_of(uint32_t term) const { return nodes_[term].value; }

    std::vector<Choice> choices;

  private:
    struct Node {
        TermOp op = TermOp::Constant;
        uint8_t number = 0;
        uint8_t steps_left = UINT8_MAX;  // for terms that are built on it, or no limit
        uint32_t value = 0;
        std::array<uint32_t, 3> arguments{};
    };

    // Adds the terms below `root` to `found`, and gives how many were new.
    size_t collect(uint32_t root, const std::vector<bool> &among, std::vector<bool> &found) const;

    std::vector<Node> nodes_;
    std::array<uint32_t, 256> byte_constants_{};
    std::unordered_map<uint32_t, uint32_t> wider_constants_;
};

std::unique_ptr<Tape> record(const Program &program, const uint8_t *inputs, uint64_t max_cycles);

}  // namespace avrleak
