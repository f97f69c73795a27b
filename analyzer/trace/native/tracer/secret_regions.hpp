// The stretches between secret branches and their joins. What one changes follows the secret.
#pragma once

#include <algorithm>
#include <vector>

#include "run/control.hpp"

namespace avrleak {

// The first cells are the registers.
template <class Tainted, size_t kRegisters>
class SecretRegions {
  public:
    void clear() {
        regions_.clear();
        writes_.clear();
    }
    bool empty() const { return regions_.empty(); }
    Join innermost() const { return regions_.back().join; }

    void open(Join join, const Tainted *cells) {
        if (regions_.size() == kMostRegions || (!empty() && innermost() == join)) return;
        regions_.push_back({join, {}, writes_.size()});
        std::copy_n(cells, kRegisters, regions_.back().registers.begin());
    }
    void note_write(uint32_t cell, Tainted old) {
        if (!empty() && writes_.size() < kMostWrites) writes_.emplace_back(cell, old.value);
    }
    // To restore a caller's register is not to change it.
    void note_restored(unsigned n, Tainted value) {
        for (Region &region : regions_) region.registers[n] = value;
    }
    void close_those_at(uint32_t pc, int depth, Tainted *cells) {
        for (; !empty() && innermost().reached(pc, depth); regions_.pop_back()) {
            const Region &region = regions_.back();
            for (unsigned n = 0; n < region.registers.size(); ++n) {
                // Without a branch, which no processor could predict.
                cells[n].secret |= kAll * Number(cells[n].value != region.registers[n].value);
            }
            for (; writes_.size() > region.first_write; writes_.pop_back()) {
                const auto [cell, old] = writes_.back();
                if (cells[cell].value != old) cells[cell].secret = kAll;
            }
        }
    }

  private:
    using Number = decltype(Tainted::value);
    static constexpr auto kAll = Number(~Number{});
    static constexpr size_t kMostWrites = 1 << 16, kMostRegions = 64;

    struct Region {
        Join join;
        std::array<Tainted, kRegisters> registers;
        size_t first_write;
    };

    std::vector<Region> regions_;
    std::vector<std::pair<uint32_t, Number>> writes_;
};

}  // namespace avrleak
