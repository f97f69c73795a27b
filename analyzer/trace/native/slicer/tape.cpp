#include "slicer/tape.hpp"

#include <algorithm>
#include <span>

namespace avrleak {
namespace {

// A cipher would fill any tape. So a term of an earlier generation bears only a few more steps,
// which ends the cipher's terms and leaves room for those that start from the inputs again.
constexpr uint32_t kGeneration = 1 << 19, kMostNodes = 8 * kGeneration;
constexpr uint8_t kStepsAfterItsGeneration = 64;
constexpr size_t kMostChoices = 1 << 20;

}  // namespace

// Pages that are never written cost nothing, and growing would hold the tape twice.
Tape::Tape() {
    nodes_.reserve(kMostNodes + kGeneration);
    nodes_.resize(2);
}

uint32_t Tape::variable(uint32_t offset, uint8_t value) {
    nodes_.push_back({.op = TermOp::Variable, .value = value, .arguments = {offset}});
    return uint32_t(nodes_.size() - 1);
}

uint32_t Tape::constant(uint32_t value) {
    if (nodes_.size() >= kMostNodes) return kLost;
    uint32_t &term =
        value < byte_constants_.size() ? byte_constants_[value] : wider_constants_[value];
    if (term == kNone) {
        term = uint32_t(nodes_.size());
        nodes_.push_back({.value = value});
    }
    return term;
}

uint32_t Tape::note(TermOp op, uint32_t value, std::array<uint32_t, 3> arguments, uint8_t number) {
    const auto term = uint32_t(nodes_.size());
    uint8_t steps_left = UINT8_MAX;
    for (const uint32_t argument : arguments) {
        const Node &node = nodes_[argument];
        if (node.op == TermOp::Constant || node.op == TermOp::Variable) continue;
        const bool is_old = argument / kGeneration != term / kGeneration;
        steps_left =
            std::min({steps_left, node.steps_left, is_old ? kStepsAfterItsGeneration : steps_left});
    }
    if (steps_left == 0 || term >= kMostNodes) return kLost;
    if (steps_left != UINT8_MAX) --steps_left;
    nodes_.push_back({op, number, steps_left, value, arguments});
    return term;
}

void Tape::choose(uint32_t pc, uint32_t term) {
    if (term > kLost && choices.size() < kMostChoices) choices.push_back({pc, term});
}

size_t Tape::collect(uint32_t root, const std::vector<bool> &among,
                     std::vector<bool> &found) const {
    size_t count = 0;
    std::vector<uint32_t> pending{root};
    while (!pending.empty()) {
        const uint32_t term = pending.back();
        pending.pop_back();
        if (term == kNone || found[term]) continue;
        found[term] = true;
        ++count;
        if (!among[term] || nodes_[term].op == TermOp::Variable) continue;
        pending.insert(pending.end(), nodes_[term].arguments.begin(), nodes_[term].arguments.end());
    }
    return count;
}

Slice Tape::slice(size_t choice, std::string_view free, size_t most_lines) const {
    const uint32_t root = choices.at(choice).term;
    const auto so_far = std::span(choices).first(choice + 1);
    const uint32_t end = std::ranges::max(so_far, {}, &Choice::term).term + 1;
    std::vector<bool> found(end), moves(end, true);
    collect(root, moves, found);
    // What `moves` follows a free input byte of this choice. All else keeps its value.
    std::vector<bool> steers(free.size());
    for (uint32_t term = 0; term <= root; ++term) {
        const Node &node = nodes_[term];
        if (found[term] && node.op == TermOp::Variable) {
            steers.at(node.arguments[0]) = free.at(node.arguments[0]) != 0;
        }
    }
    for (uint32_t term = 0; term < end; ++term) {
        const auto &[a, b, c] = nodes_[term].arguments;
        const TermOp op = nodes_[term].op;
        moves[term] = op == TermOp::Variable
                          ? bool(steers.at(a))
                          : op != TermOp::Constant && (moves[a] || moves[b] || moves[c]);
    }
    found.assign(end, false);
    size_t lines = collect(root, moves, found);
    if (!moves[root] || lines > most_lines) return {};
    // The nearest choices matter most, and the run will show whether the others still hold.
    std::vector<uint32_t> kept{root};
    for (size_t earlier = choice; earlier-- != 0 && lines < most_lines;) {
        const uint32_t term = choices[earlier].term;
        if (!moves[term]) continue;
        lines += collect(term, moves, found) + 1;
        if (lines <= most_lines) kept.push_back(term);
    }
    found.assign(end, false);
    for (const uint32_t term : kept) collect(term, moves, found);

    Slice slice;
    std::unordered_map<uint32_t, uint32_t> line_of;
    for (uint32_t term = 0; term < end; ++term) {
        if (!found[term]) continue;
        const Node &node = nodes_[term];
        Term line{TermOp::Constant, {}, node.value};
        if (moves[term] && node.op == TermOp::Variable) {
            line = {node.op, {}, node.arguments[0]};
        } else if (moves[term]) {
            line = {node.op, {}, node.number};
            for (const uint32_t argument : node.arguments) {
                if (argument != kNone) line.arguments.push_back(line_of[argument]);
            }
        }
        line_of[term] = uint32_t(slice.listing.size());
        slice.listing.push_back(std::move(line));
    }
    for (const uint32_t term : kept) slice.values.emplace_back(line_of[term], nodes_[term].value);
    return slice;
}

}  // namespace avrleak
