// What a graph file says, as plain data. `fields` lists each record in the order of the file, for reading and writing.
// This is version 1 of the format: a change to any order, number or meaning needs a new version.
#pragma once

#include <reel/base/resizing.hpp>
#include <reel/core/tensor.hpp>
#include <reel/runtime/lean_vector.hpp>

namespace reel::detail::saved {

inline constexpr size_t max_name_bytes = 1024, max_optimizer_groups = 4096;

struct Type {
    DType dtype = f32;
    Sizes shape = {};

    void fields(auto& field) { field(dtype, shape); }
};

/// Dense, but that a stride of 0 repeats an element.
struct Layout {
    Type type = {};
    Sizes strides = {};
    bool literal = false;

    void fields(auto& field) { field(type, strides, literal); }
};

struct Operand {
    /// Among the document's tensors, or the function's values: its inputs, and then the results of its nodes.
    uint32_t index = 0;
    bool is_constant = false;
    /// Whether a gradient flows from here to what computed it.
    bool differentiable = false;
    /// Whether it is a source of the node's tape.
    bool tracked = false;

    void fields(auto& field) { field(index, is_constant, differentiable, tracked); }
};

/// The comments give a node's integers.
enum class Kind : std::uint8_t {
    /// The op's attributes.
    op,
    /// The variable.
    read_value,
    read_gradient,
    /// The variable, and a `Write`.
    write,
    /// The variable, and whether it is frozen afterwards.
    freeze,
    /// The generator, or -1 for the global one.
    draw_key,
    /// The same, and the seed.
    reseed,
    /// The optimizer.
    step,
    /// The functions.
    call,
    cond,
    loop,
    /// For each input after the tape, the result of the tape's node that it is the gradient of.
    gradient
};

struct Node {
    Kind kind = Kind::op;
    std::string op = {};
    uint32_t scope = 0;
    LeanVector<Operand> inputs = {};
    /// An op's by-products follow its result. Of these it counts only whether they are empty.
    LeanVector<Type> results = {};
    LeanVector<int64_t> ints = {};
    double reals[2] = {};
    bool overwrites = false;
    /// Equal ops of different rounds are both computed, as `checkpoint` wants.
    uint32_t round = 0;
    /// The tape is one more value. Its sources are those of any tape that the node takes, the tracked inputs, and then
    /// these variables.
    bool keeps_tape = false;
    LeanVector<uint32_t> variables = {};

    void fields(auto& field) {
        field(kind, scope, inputs, results, ints);
        if (kind == Kind::op) field(op, reals[0], reals[1], overwrites, round);
        if (kind >= Kind::call) field(keeps_tape, variables);
    }
};

struct Parameter {
    Layout layout = {};
    bool tracked = false;

    void fields(auto& field) { field(layout, tracked); }
};

struct Function {
    std::string name = {};
    LeanVector<std::string> input_names = {}, output_names = {}, scopes = {};
    /// Its inputs are the parameters, and then this many values of the function around it.
    LeanVector<Parameter> parameters = {};
    uint32_t captures = 0;
    LeanVector<Node> nodes = {};
    LeanVector<Operand> outputs = {};
    /// Its gradient, in its tracked inputs and these variables, needed code that no file holds.
    bool lost_gradient = false;
    LeanVector<uint32_t> variables = {};

    void fields(auto& field) {
        field(name, input_names, output_names, scopes, parameters, captures, nodes, outputs, lost_gradient, variables);
    }
};

struct Variable {
    std::string name = {};
    bool is_buffer = false, frozen = false;
    /// The value, and then any gradient.
    LeanVector<uint32_t> tensors = {};

    void fields(auto& field) { field(name, is_buffer, frozen, tensors); }
};

struct Stream {
    uint64_t seed = 0, draws = 0, stage_keys = 0;

    void fields(auto& field) { field(seed, draws, stage_keys); }
};

struct Optimizer {
    std::string kind = {};
    /// The variables of each group.
    LeanVector<LeanVector<uint32_t>> groups = {};
    /// Its options and its state, as a StateArchive names them.
    LeanVector<std::string> keys = {};
    LeanVector<uint32_t> tensors = {};

    void fields(auto& field) { field(kind, groups, keys, tensors); }
};

struct Document {
    LeanVector<Tensor> tensors = {};
    LeanVector<Variable> variables = {};
    LeanVector<Stream> generators = {};
    LeanVector<Optimizer> optimizers = {};
    /// Each comes after those that it calls, and the last is the graph.
    LeanVector<Function> functions = {};

    void fields(auto& field) { field(variables, generators, optimizers, functions, tensors); }
};

/// The integers of a resizing op, whose attributes in memory are the bytes of a struct. The reals are the two scales.
template <class F>
void integers_of(Resizing& plan, const F& f) {
    const auto each = [&](auto&... numbers) { (f(numbers), ...); };
    for (AxisResizing* axis : {&plan.rows, &plan.columns})
        each(axis->kind, axis->inputs, axis->outputs, axis->size, axis->stride, axis->padding, axis->dilation,
             axis->counts_padding, axis->aligns_corners);
    each(plan.channels_last, plan.transposed);
}

inline void require(bool condition, const char* otherwise) {
    if (!condition) throw Error(otherwise);
}

template <class T>
T& item(const LeanVector<T>& list, uint64_t index) {
    require(index < list.size(), "it refers to something that is not there");
    return list[index];
}

inline Layout layout_of(const View& view) { return {{view.dtype, view.shape}, view.strides, view.literal}; }

/// Each element of `view` once.
inline View without_repeats(const View& view) {
    Sizes shape = view.shape;
    for (int axis = 0; axis < view.rank(); ++axis)
        if (view.strides[axis] == 0) shape[axis] = 1;
    return view.restrided(shape, view.strides);
}

inline View view_of(const Layout& layout) {
    const auto& [dtype, shape] = layout.type;
    require(dtype <= bf16 && layout.strides.rank() == shape.rank() && (!layout.literal || shape.empty()),
            "a tensor has an unknown dtype or layout");
    View view = View(shape, dtype).restrided(shape, layout.strides);
    require(without_repeats(view).dense(), "a tensor has gaps or overlaps itself");
    view.literal = layout.literal;
    return view;
}

} // namespace reel::detail::saved
