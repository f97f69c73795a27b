// The machine that computes nothing and writes down what an instruction does.
#include "avr/semantics.hpp"
#include "lifter/common.hpp"

namespace avrleak {
namespace {

using lifting::note, lifting::Line;

class Lifter : public lifting::CommonLifter<Instruction> {
  public:
    using Byte = Line;

    explicit Lifter(const Core &core) : core_(core) {}

    const Core &core() const { return core_; }
    static void restore_reg(unsigned n, Line value) { set_reg(n, value); }

    static Sum<Line> add(Line a, Line b, Line carry) {
        return sum(note(TermOp::Add, {a, b, carry}), note(TermOp::Carries, {a, b, carry}));
    }
    static Sum<Line> subtract(Line a, Line b, Line borrow) {
        const Line value = note(TermOp::Subtract, {a, b, borrow});
        return sum(value, note(TermOp::Borrows, {a, b, borrow}));
    }
    static Sum<Line> twice(Line a, Line carry) { return sum(note(TermOp::Add, {a, a, carry}), a); }
    static Word<Line> multiply(Line a, Line b, Signs signs) {
        return {note(TermOp::ProductLow, {a, b}, signs), note(TermOp::ProductHigh, {a, b}, signs)};
    }

    // The solver prices a load itself.
    static Loaded<Line> load(const Instruction &, Word<Line> pointer, uint16_t displacement,
                             uint64_t) {
        return {note(TermOp::Load, {pointer.low, pointer.high}, displacement)};
    }
    static void store(const Instruction &, Word<Line> pointer, uint16_t displacement, Line value,
                      uint64_t) {
        note(TermOp::Store, {pointer.low, pointer.high, value}, displacement);
    }
    static Line load_io(const Instruction &, uint16_t address, uint64_t) {
        return note(TermOp::LoadIo, {}, address);
    }
    static void require_zero(const Instruction &, Line value) {
        note(TermOp::RequireZero, {value});
    }
    static Loaded<Line> load_at(const Instruction &in, uint16_t address, uint64_t) {
        return load(in, null_pointer(), address, 0);
    }
    static void store_at(const Instruction &in, uint16_t address, Line value, uint64_t) {
        store(in, null_pointer(), address, value, 0);
    }
    static Line load_flash(const Instruction &, Far<Line> at) {
        return note(TermOp::LoadFlash, {at.low, at.high, at.extended});
    }
    static void push(const Instruction &, Line value) { note(TermOp::Push, {value}); }
    static Line pop(const Instruction &) { return note(TermOp::Pop, {}); }

    static Next jump_to(const Instruction &, Far<Line> to, uint64_t) {
        return leave(TermOp::JumpTo, {to.low, to.high, to.extended});
    }
    static Next call_to(const Instruction &, Far<Line> to, uint64_t) {
        return leave(TermOp::CallTo, {to.low, to.high, to.extended});
    }
    static Next return_to(const Instruction &, Far<Line> to, uint64_t) {
        return leave(TermOp::ReturnTo, {to.low, to.high, to.extended});
    }
    static void close_calls(const Instruction &, uint64_t) {}

  private:
    static Sum<Line> sum(Line value, Line carries) { return {value, carries, spread(carries, 7)}; }
    static Word<Line> null_pointer() { return {Line::constant(0), Line::constant(0)}; }

    const Core &core_;
};

}  // namespace

Listing lift(const Program &program, uint32_t pc) {
    return lifting::listing_of(Lifter(program.core), *program.at(pc));
}

}  // namespace avrleak
