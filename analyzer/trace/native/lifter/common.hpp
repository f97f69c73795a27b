// What is written down in the same way for every instruction set.
#pragma once

#include "lifter/line.hpp"

namespace avrleak::lifting {

template <class Instruction>
class CommonLifter {
  public:
    using Next = const Instruction *;
    static constexpr bool kSkipsDeadFlags = false;

    static Line reg(unsigned n) { return note(TermOp::Register, {}, n); }
    static Line saved_reg(unsigned n) { return reg(n); }
    static Line flag(unsigned n) { return note(TermOp::Flag, {}, n); }
    static void set_reg(unsigned n, Line value) { note(TermOp::SetRegister, {value}, n); }
    static void set_flag(unsigned n, Line value) { note(TermOp::SetFlag, {value}, n); }

    static Next branch(const Instruction &in, Line taken, uint64_t) {
        return leave(TermOp::Branch, {taken}, in.target * 2);
    }
    static Next jump(const Instruction &in, uint64_t) {
        return leave(TermOp::Jump, {}, in.target * 2);
    }
    static Next call(const Instruction &in, uint64_t) {
        return leave(TermOp::Call, {}, in.target * 2);
    }
    static void mark(const Instruction &, unsigned index, uint64_t) {
        note(TermOp::Mark, {}, index);
    }
    // The solver follows calls itself.
    static void open_call(uint32_t) {}
    static Next exit(const Instruction &) { return leave(TermOp::Exit, {}); }
    static Next halt(const Instruction &) { return nullptr; }

  protected:
    static Next leave(TermOp op, std::initializer_list<Line> arguments, uint32_t number = 0) {
        note(op, arguments, number);
        return nullptr;
    }
};

template <class Lifter, class Instruction>
Listing listing_of(Lifter lifter, const Instruction &in) {
    Listing lines;
    listing = &lines;
    uint64_t cycles = 0;
    execute(lifter, in, cycles);
    listing = nullptr;
    return lines;
}

}  // namespace avrleak::lifting
