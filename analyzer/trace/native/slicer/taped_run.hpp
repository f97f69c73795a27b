// What a machine that writes a tape keeps beside its values: the time, the marks and the inputs.
#pragma once

#include "run/marks.hpp"
#include "slicer/taped.hpp"

namespace avrleak::taping {

template <class Number>
class TapedRun {
  public:
    void start_watch() { marks_.watch.start(cycles_); }
    void time(const Mark &mark) { marks_.time(mark.kind, cycles_); }

  protected:
    TapedRun(const Job &job, const uint8_t *inputs, uint64_t max_cycles)
        : job_(job), inputs_(inputs), max_cycles_(max_cycles) {}

    // The inputs that a stream or a channel gives, and how many of its bytes are taken.
    struct Supply {
        Extent source;
        uint64_t position;
    };

    Taped<Number> input(uint32_t offset) const {
        return {inputs_[offset], tape->variable(offset, inputs_[offset])};
    }
    Supply channel(uint32_t number) {
        const auto found = job_.channels.find(number);
        return {found == job_.channels.end() ? Extent{} : found->second, marks_.received[number]};
    }
    Supply supply_of(const Mark &mark) {
        if (!fills(mark.kind)) return channel(mark.channel);
        return {job_.streams[size_t(mark.kind)], marks_.consumed[size_t(mark.kind)]};
    }
    // The run has `value` for it, which is a constant once the inputs are spent.
    Taped<Number> next_of(Supply &supply, uint8_t value) const {
        const uint64_t position = supply.position++;
        if (position >= supply.source.length) return {value};
        return input(uint32_t(supply.source.start + position));
    }

    const Job &job_;
    const uint8_t *inputs_;
    uint64_t max_cycles_, cycles_ = 0;
    const Phase *phase_ = nullptr;
    RunMarks marks_;
    OpenCalls open_calls_;
};

}  // namespace avrleak::taping
