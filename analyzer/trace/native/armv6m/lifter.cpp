// The machine that computes nothing and writes down what an instruction does.
#include "armv6m/engines.hpp"
#include "armv6m/semantics.hpp"
#include "lifter/common.hpp"

namespace avrleak::armv6m {
namespace {

using lifting::note, lifting::Line;

class Lifter : public lifting::CommonLifter<Instruction> {
  public:
    using Word = Line;

    static void set_sp(const Instruction &, Line pointer) { set_reg(kSp, pointer); }

    template <unsigned kSize>
    static Line load(const Instruction &, Line pointer, uint64_t) {
        return note(TermOp::Load, {pointer}, kSize);
    }
    template <unsigned kSize>
    static void store(const Instruction &, Line pointer, Line value) {
        note(TermOp::Store, {pointer, value}, kSize);
    }
    static void save(const Instruction &in, Line pointer, unsigned n) {
        store<4>(in, pointer, reg(n));
    }
    static void restore(const Instruction &in, Line pointer, unsigned n, uint64_t) {
        set_reg(n, load<4>(in, pointer, 0));
    }
    static void note_popped_pc(const Instruction &, Line, Line) { note(TermOp::Unsettled, {}); }
    static void require_zero(const Instruction &, Line value, Fault fault) {
        note(TermOp::RequireZero, {value}, uint32_t(fault));
    }
    static void require_thumb(const Instruction &in, Line target) {
        require_zero(in, ~target & Line::constant(1), Fault::NotThumb);
    }

    static Next jump_to(const Instruction &, Line to, uint64_t) {
        return leave(TermOp::JumpTo, {to});
    }
    static Next call_to(const Instruction &, Line to, uint64_t) {
        return leave(TermOp::CallTo, {to});
    }
    static Next return_to(const Instruction &, Line to, uint64_t) {
        return leave(TermOp::ReturnTo, {to});
    }
};

}  // namespace

Listing lift(const Program &program, uint32_t pc) {
    return lifting::listing_of(Lifter(), *program.at(pc));
}

}  // namespace avrleak::armv6m
