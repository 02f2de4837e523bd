// What the kernels of either device are told about one layer of an LSTM or a GRU.
#pragma once

#include <reel/base/view.hpp>

namespace reel::detail {

enum class Cell : std::uint8_t { lstm, gru };

constexpr int gates_of(Cell cell) { return cell == Cell::lstm ? 4 : 3; }
/// h, and an LSTM's c.
constexpr int states_of(Cell cell) { return cell == Cell::lstm ? 2 : 1; }

/// The weights of a direction, in order.
enum RecurrentWeight : std::uint8_t { input_weight, hidden_weight, input_bias, hidden_bias, weights_per_direction };

struct RecurrentLayer {
    Cell cell;
    int64_t steps, batch, inputs, hidden, directions;
    /// Whether each sequence of the output is in one piece of memory, and not each step.
    bool batch_major;
    /// Those of the forward pass, which decide the order of what it saves.
    int threads;
    /// Whether a backward pass may follow, and whether a GPU may round the factors of its products.
    bool saves, allows_tf32;
    /// In the host's memory; null if all sequences are whole.
    const int64_t* lengths;

    int64_t length_of(int64_t sequence) const { return lengths ? lengths[sequence] : steps; }
    int64_t gate_width() const { return gates_of(cell) * hidden; }
    int64_t weight_numel(int which) const {
        return gate_width() * (which == input_weight ? inputs : which == hidden_weight ? hidden : 1);
    }
    int64_t output_numel() const { return steps * batch * directions * hidden; }
    int64_t state_numel() const { return directions * batch * hidden; }
};

/// A layer's arrays, or their gradients. What is absent, or not wanted, is null.
struct RecurrentArrays {
    /// [steps, batch, inputs], with a step of 1 along the last axis.
    const View* x;
    /// All others are contiguous. The states are h and c, each [directions, batch, hidden].
    std::byte *y, *initial[2], *last[2];
    std::byte* weights[2][weights_per_direction];
    /// Only on the CPU, and without lengths: x is then a contiguous table [count, inputs], with at most half as many
    /// rows as these i64 [steps, batch] that pick from it.
    const View* tokens;
};

} // namespace reel::detail
