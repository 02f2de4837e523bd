// A row of the table of ops. Each generic test in this folder runs on every row.
#pragma once

#include "../support/matchers.hpp"

#include <array>
#include <functional>
#include <optional>

namespace reel::testing {

using Tensors = std::vector<Tensor>;
using Plains = std::vector<Plain>;

/// In an input's shape, the size that each test chooses: 0, a few, 67, or enough for seven threads.
inline constexpr int64_t n = -2;

struct Input {
    Shape shape = n;
    Domain domain = {};
    /// For labels and conditions. Other inputs take the dtype under test.
    std::optional<DType> fixed_dtype = {};
};

/// The result's dtype for inputs of boolean, u8, i32, i64, f32 and f64.
using Typing = std::array<std::optional<DType>, 6>;
inline constexpr std::nullopt_t refused = std::nullopt;

struct OpCase {
    std::string name;
    std::function<Tensor(const Tensors&)> call;
    /// Never reel's own kernels.
    std::function<Plain(const Plains&)> reference;
    Typing typing;
    std::vector<Input> inputs;
    /// The error allowed, in epsilons of the result's dtype.
    double ulps = 0;
    /// Each result depends on one element of each input, so its error is relative even near zero.
    bool elementwise = false;
    /// A result below the smallest normal number may be zero, as it is in PyTorch.
    bool underflows = false;
    /// Threads may share out one sum, so its rounding depends on their number.
    bool shares_sums = false;

    std::optional<DType> result_dtype(DType dtype) const { return typing[static_cast<size_t>(dtype)]; }
    bool differentiable() const { return is_floating(*result_dtype(f64)); }
};

const std::vector<OpCase>& op_cases();

/// Runs `test` on each row, in a section that bears the row's name.
void for_each_op(void (*test)(const OpCase&));

/// A value of `n` that reaches both the vector body and the tail.
inline constexpr int64_t body_and_tail = 67;

/// A row's inputs for one dtype and one value of `n`, always the same.
struct Sample {
    const OpCase& op;
    DType dtype;
    Plains values;

    Sample(const OpCase& row, DType input_dtype, int64_t size);

    /// Whether input i takes the dtype under test.
    bool varies(size_t i) const { return !op.inputs[i].fixed_dtype; }
    Tensor input(size_t i, const Layout& layout = {}, Tracked tracked = Tracked::no) const;
    Tensors inputs(Tracked tracked = Tracked::no) const;
    /// The reference's result, with the row's dtype and tolerance.
    Holds expected() const;
};

/// A gradient to send into `output`: the same for every dtype and layout.
Tensor upstream_for(const Tensor& output, const Layout& layout = {}, Tracked tracked = Tracked::no);

/// The gradients of the tracked `inputs`, given `upstream_for` the op's result.
Tensors gradients_of(const OpCase& op, const Tensors& inputs, const Layout& upstream = {}, bool create_graph = false);

Tensors tracked_among(const Tensors& tensors);

} // namespace reel::testing
