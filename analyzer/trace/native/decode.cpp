// From opcodes to instructions, with their cycle costs.
#include <array>
#include <stdexcept>

#include "instruction.hpp"

namespace avrleak {
namespace {

constexpr uint8_t kX = 26, kY = 28, kZPointer = 30;
constexpr uint16_t kIoStart = 0x20;

bool has_second_word(uint16_t word) {
    return (word & 0xfc0f) == 0x9000 || (word & 0xfe0c) == 0x940c;
}

int sign_extended(unsigned value, unsigned bits) {
    const unsigned sign = 1U << (bits - 1);
    return static_cast<int>(value ^ sign) - static_cast<int>(sign);
}

class Decoder {
  public:
    Decoder(const Core &core, uint32_t pc, uint16_t word, uint16_t following)
        : core_(core), cost_(core.cycles), pc_(pc), word_(word), following_(following) {}

    Instruction decode() const {
        const unsigned upper = 16 + (d_ & 15);
        const unsigned immediate = (word_ >> 4 & 0xf0) | (word_ & 15);
        switch (word_ >> 12) {
            case 0x0:
            case 0x1:
            case 0x2:
                return word_ < 0x400 ? first_page() : two_registers();
            case 0x3:
                return make(Op::Cpi, 1, upper, 0, immediate);
            case 0x4:
                return make(Op::Sbci, 1, upper, 0, immediate);
            case 0x5:
                return make(Op::Subi, 1, upper, 0, immediate);
            case 0x6:
                return make(Op::Ori, 1, upper, 0, immediate);
            case 0x7:
                return make(Op::Andi, 1, upper, 0, immediate);
            case 0x8:
            case 0xa:
                return displaced();
            case 0x9:
                return page_nine();
            case 0xb:
                return make(has(0x800) ? Op::Out : Op::In, 1, d_, 0,
                            kIoStart + ((word_ >> 5 & 0x30) | (word_ & 15)));
            case 0xc:
                return jump(relative(word_ & 0xfff, 12), cost_.short_jump);
            case 0xd:
                return to(make((word_ & 0xfff) == 0 ? Op::Reserve : Op::Call,
                               cost_.short_call + wide_pc()),
                          relative(word_ & 0xfff, 12));
            case 0xe:
                return make(Op::Ldi, 1, upper, 0, immediate);
            default:
                return bits_and_branches();
        }
    }

  private:
    bool has(unsigned bit) const { return (word_ & bit) != 0; }
    unsigned wide_pc() const { return core_.pc_bytes - 2U; }

    Instruction make(Op op, unsigned cycles, unsigned d = 0, unsigned r = 0, unsigned k = 0) const {
        return {.op = op,
                .d = static_cast<uint8_t>(d),
                .r = static_cast<uint8_t>(r),
                .cycles = static_cast<uint8_t>(cycles),
                .k = static_cast<uint16_t>(k),
                .pc = pc_};
    }
    Instruction trap(Fault fault) const { return make(Op::Trap, 0, 0, 0, unsigned(fault)); }
    Instruction needs(bool feature, const Instruction &instruction) const {
        return feature ? instruction : trap(Fault::MissingInstruction);
    }

    // The PC has no more bits than the flash needs, so relative jumps wrap.
    uint32_t relative(unsigned offset, unsigned bits) const {
        return (pc_ + 1 + core_.flash_words + sign_extended(offset, bits)) % core_.flash_words;
    }
    Instruction to(Instruction instruction, uint32_t target) const {
        instruction.target = target;
        return target < core_.flash_words ? instruction : trap(Fault::OutsideFlash);
    }
    Instruction jump(uint32_t target, unsigned cycles) const {
        return target == pc_ ? trap(Fault::EndlessLoop) : to(make(Op::Jump, cycles), target);
    }
    Instruction skip(Op op, unsigned d, unsigned r, unsigned k = 0) const {
        Instruction instruction = make(op, 1, d, r, k);
        instruction.taken_cycles = has_second_word(following_) ? 2 : 1;
        instruction.target = pc_ + 1 + instruction.taken_cycles;
        return instruction;
    }

    Instruction first_page() const {
        if (word_ < 0x100) return word_ == 0 ? make(Op::Nop, 1) : trap(Fault::ReservedOpcode);
        if (word_ < 0x200) return make(Op::Movw, 1, (d_ & 15) * 2, (word_ & 15) * 2);
        if (word_ < 0x300) {
            return needs(core_.has_mul,
                         make(Op::Muls, cost_.multiply, 16 + (d_ & 15), 16 + (word_ & 15)));
        }
        constexpr std::array kOps{Op::Mulsu, Op::Fmul, Op::Fmuls, Op::Fmulsu};
        const Op op = kOps[(word_ >> 6 & 2) | (word_ >> 3 & 1)];
        return needs(core_.has_mul, make(op, cost_.multiply, 16 + (d_ & 7), 16 + (word_ & 7)));
    }

    Instruction two_registers() const {
        constexpr std::array kDifferent{Op::Cpc, Op::Sbc, Op::Add, Op::Cpse, Op::Cp, Op::Sub,
                                        Op::Adc, Op::And, Op::Eor, Op::Or,   Op::Mov};
        constexpr std::array kSame{Op::Cpc, Op::SbcSelf, Op::Lsl, Op::Cpse, Op::Cp, Op::SubSelf,
                                   Op::Rol, Op::Tst,     Op::Clr, Op::Tst,  Op::Mov};
        const Op op = (d_ == r_ ? kSame : kDifferent)[(word_ >> 10) - 1];
        return op == Op::Cpse ? skip(op, d_, r_) : make(op, 1, d_, r_);
    }

    Instruction displaced() const {
        const unsigned displacement = (word_ >> 8 & 0x20) | (word_ >> 7 & 0x18) | (word_ & 7);
        return make(has(0x200) ? Op::Std : Op::Ldd, has(0x200) ? cost_.store : cost_.load, d_,
                    has(8) ? kY : kZPointer, displacement);
    }

    Instruction page_nine() const {
        const unsigned io_address = kIoStart + (word_ >> 3 & 31);
        switch (word_ >> 8 & 15) {
            case 0x0:
            case 0x1:
            case 0x2:
            case 0x3:
                return load_or_store();
            case 0x4:
            case 0x5:
                return one_register();
            case 0x6:
            case 0x7:
                return make(has(0x100) ? Op::Sbiw : Op::Adiw, cost_.word_arithmetic,
                            24 + 2 * (d_ & 3), 0, (word_ >> 2 & 0x30) | (word_ & 15));
            case 0x8:
            case 0xa:
                return make(has(0x200) ? Op::Sbi : Op::Cbi, cost_.io_bit, 0, word_ & 7, io_address);
            case 0x9:
            case 0xb:
                return skip(has(0x200) ? Op::Sbis : Op::Sbic, 0, word_ & 7, io_address);
            default:
                return needs(core_.has_mul, make(Op::Mul, cost_.multiply, d_, r_));
        }
    }

    // The manual leaves the result undefined when the data register is part of a moving pointer.
    Instruction moving(Op op, unsigned cycles, unsigned pointer) const {
        return (d_ & ~1U) == pointer ? trap(Fault::UndefinedOperands)
                                     : make(op, cycles, d_, pointer);
    }

    Instruction load_or_store() const {
        const bool store = has(0x200);
        const unsigned mode = word_ & 15, cycles = store ? cost_.store : cost_.load;
        const unsigned pointer = mode >= 12 ? kX : mode >= 8 ? kY : kZPointer;
        if (store && mode >= 4 && mode <= 7) return trap(Fault::MissingInstruction);  // xch, la*
        switch (mode) {
            case 0x0:
                return store ? make(Op::Sts, cost_.store_direct, d_, 0, following_)
                             : make(Op::Lds, cost_.load_direct, d_, 0, following_);
            case 0x1:
            case 0x9:
            case 0xd:
                return moving(store ? Op::StInc : Op::LdInc, cycles, pointer);
            case 0x2:
            case 0xa:
            case 0xe:
                return moving(store ? Op::StDec : Op::LdDec, cycles, pointer);
            case 0x4:
                return make(Op::Lpm, cost_.load_flash, d_);
            case 0x5:
                return moving(Op::LpmInc, cost_.load_flash, kZPointer);
            case 0x6:
                return needs(core_.has_elpm, make(Op::Elpm, cost_.load_flash, d_));
            case 0x7:
                return needs(core_.has_elpm, moving(Op::ElpmInc, cost_.load_flash, kZPointer));
            case 0xc:
                return make(store ? Op::Std : Op::Ldd, cycles, d_, kX);
            case 0xf:
                return store ? make(Op::Push, cost_.push, d_) : make(Op::Pop, cost_.pop, d_);
            default:
                return trap(Fault::ReservedOpcode);
        }
    }

    Instruction one_register() const {
        constexpr std::array kOps{Op::Com,  Op::Neg, Op::Swap, Op::Inc,
                                  Op::Trap, Op::Asr, Op::Lsr,  Op::Ror};
        const uint32_t far = ((word_ >> 3 & 0x3eU) | (word_ & 1U)) << 16 | following_;
        switch (word_ & 15) {
            case 0x4:
                return trap(Fault::ReservedOpcode);
            case 0x8:
                if (has(0x100)) return no_operands();
                return make(has(0x80) ? Op::Bclr : Op::Bset, 1, 0, d_ & 7);
            case 0x9:
                return no_operands();
            case 0xa:
                return make(Op::Dec, 1, d_);
            case 0xb:  // des
                return trap(has(0x100) ? Fault::ReservedOpcode : Fault::MissingInstruction);
            case 0xc:
            case 0xd:
                return needs(core_.has_jmp, jump(far, cost_.long_jump));
            case 0xe:
            case 0xf:
                return needs(core_.has_jmp,
                             to(make(Op::Call, cost_.long_call + wide_pc(), 0, 1), far));
            default:
                return make(kOps[word_ & 7], 1, d_);
        }
    }

    Instruction no_operands() const {
        switch (word_) {
            case 0x9508:
                return make(Op::Ret, cost_.ret + wide_pc());
            case 0x9518:
                return make(Op::Reti, cost_.ret + wide_pc());
            case 0x9588:  // sleep
            case 0x9598:  // break
            case 0x95e8:  // spm
                return trap(Fault::UnmodelledInstruction);
            case 0x95f8:  // spm Z+
                return trap(Fault::MissingInstruction);
            case 0x95a8:  // wdr
                return make(Op::Nop, 1);
            case 0x95c8:
                return make(Op::Lpm, cost_.load_flash);
            case 0x95d8:
                return needs(core_.has_elpm, make(Op::Elpm, cost_.load_flash));
            case 0x9409:
                return make(Op::Ijmp, cost_.short_jump);
            case 0x9419:
                return needs(core_.has_eijmp, make(Op::Eijmp, cost_.short_jump));
            case 0x9509:
                return make(Op::Icall, cost_.short_call + wide_pc());
            case 0x9519:
                return needs(core_.has_eijmp, make(Op::Eicall, cost_.short_call + wide_pc()));
            default:
                return trap(Fault::ReservedOpcode);
        }
    }

    Instruction bits_and_branches() const {
        const unsigned bit = word_ & 7;
        if (!has(0x800)) {
            Instruction branch = make(has(0x400) ? Op::Brbc : Op::Brbs, 1, 0, bit);
            branch.taken_cycles = 1;
            return to(branch, relative(word_ >> 3 & 0x7f, 7));
        }
        if (has(8)) return trap(Fault::ReservedOpcode);
        if (has(0x400)) return skip(has(0x200) ? Op::Sbrs : Op::Sbrc, d_, bit);
        return make(has(0x200) ? Op::Bst : Op::Bld, 1, d_, bit);
    }

    const Core &core_;
    const CycleTable &cost_;
    uint32_t pc_;
    uint16_t word_, following_;
    unsigned d_ = word_ >> 4 & 31U;
    unsigned r_ = (word_ >> 5 & 16U) | (word_ & 15U);
};

}  // namespace

CycleTable cycle_table(const std::string &family) {
    if (family != "AVRe" && family != "AVRe+") {
        throw std::invalid_argument("no cycle table for the core family " + family);
    }
    // With a 16-bit PC; calls and returns take one more with a 22-bit PC.
    return {.word_arithmetic = 2,
            .multiply = 2,
            .io_bit = 2,
            .load = 2,
            .store = 2,
            .load_direct = 2,
            .store_direct = 2,
            .push = 2,
            .pop = 2,
            .load_flash = 3,
            .short_jump = 2,
            .long_jump = 3,
            .short_call = 3,
            .long_call = 4,
            .ret = 4};
}

Instruction decode(const Core &core, uint32_t pc, uint16_t word, uint16_t following) {
    return Decoder(core, pc, word, following).decode();
}

}  // namespace avrleak
