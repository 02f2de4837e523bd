// One layer of an LSTM or a GRU, in one or both directions, as one op. Its result is a vector that holds the output and
// then the last states. Its by-product is a reserve for the gradient, which only the device's kernels understand.
#pragma once

#include <reel/core/tape.hpp>
#include <reel/core/variable.hpp>
#include <reel/cpu/recurrent_backward.hpp>
#include <reel/cuda/recurrent.hpp>
#include <reel/ops/recurrent_composition.hpp>

namespace reel::detail {

constexpr const char* name_of(Cell cell) { return cell == Cell::lstm ? "lstm" : "gru"; }

inline Attributes attributes_of(const RecurrentLayer& layer) {
    return {.ints = {static_cast<int>(layer.cell), layer.steps, layer.batch, layer.inputs, layer.hidden,
                     layer.directions, +layer.batch_major, layer.threads, +layer.saves, +layer.allows_tf32}};
}

/// Without its lengths, which only kernels may read.
inline RecurrentLayer layer_of(const Attributes& attributes) {
    const Sizes& a = attributes.ints;
    return {static_cast<Cell>(a[0]), a[1],      a[2],      a[3],   a[4], a[5], a[6] != 0,
            static_cast<int>(a[7]),  a[8] != 0, a[9] != 0, nullptr};
}

/// Checks the lengths, a `host_list` or absent. They count only if a sequence is shorter than the input.
inline RecurrentLayer with_lengths(RecurrentLayer layer, const View& lengths) {
    for (const int64_t length : LeanSpan(lengths.as<int64_t>(), lengths.numel > 0 ? layer.batch : 0)) {
        if (length < 1 || length > layer.steps)
            fail(name_of(layer.cell), "lengths must be in [1, ", layer.steps, "], not ", length);
        if (length < layer.steps) layer.lengths = lengths.as<int64_t>();
    }
    return layer;
}

inline size_t input_count_of(const RecurrentLayer& layer) {
    return first_weight + layer.directions * weights_per_direction;
}

/// Stands for an input that is not given, or a by-product that is not wanted.
inline Tensor absent_input(const Tensor& x) {
    return Tensor(Ref<Array>(new Array([&] { return View(0, x.dtype(), nullptr, x.device()); })));
}

/// From a layer's inputs and result, or from their gradients.
inline RecurrentArrays arrays_of(const RecurrentLayer& layer, const View* const* inputs, const View& result) {
    const auto data = [&](int input) { return inputs[input]->numel > 0 ? inputs[input]->data : nullptr; };
    RecurrentArrays arrays{};
    arrays.x = data(recurrent_x) ? inputs[recurrent_x] : nullptr;
    arrays.y = result.data;
    for (int s = 0; s < states_of(layer.cell); ++s) {
        arrays.initial[s] = data(initial_h + s);
        arrays.last[s] = result.data + (layer.output_numel() + s * layer.state_numel()) * size_of(result.dtype);
    }
    for (int i = 0; i < layer.directions * weights_per_direction; ++i)
        arrays.weights[i / weights_per_direction][i % weights_per_direction] = data(first_weight + i);
    return arrays;
}

/// In a graph, x may be the table of an embedding. The tokens then follow all inputs and by-products.
inline RecurrentArrays values_of(const RecurrentLayer& layer, const Call& call, const View& result) {
    RecurrentArrays values = arrays_of(layer, call.inputs.data(), result);
    if (call[recurrent_x].rank() == 2) values.tokens = call.inputs.back();
    return values;
}

template <auto kernel>
void run_recurrent_forward(const Call& call, const View& out) {
    const RecurrentLayer layer = with_lengths(layer_of(call.attributes), call[sequence_lengths]);
    kernel(layer, values_of(layer, call, out), call[input_count_of(layer)]);
}

/// The inputs are those of the layer, its reserve, result and upstream, and a by-product for each of the layer's
/// inputs. The result is the gradients of the initial states.
template <auto kernel>
void run_recurrent_backward(const Call& call, const View& out) {
    const RecurrentLayer layer = with_lengths(layer_of(call.attributes), call[sequence_lengths]);
    const size_t count = input_count_of(layer);
    RecurrentArrays gradients = arrays_of(layer, &call.inputs[count + 3], call[count + 2]);
    for (int s = 0; s < states_of(layer.cell); ++s) gradients.initial[s] = out.selected(0, s).data;
    kernel(layer, values_of(layer, call, call[count + 1]), gradients, call[count]);
}

template <Cell cell, int directions>
inline constinit const Op recurrent_gradient_op{
    .name = name_of(cell),
    .rule =
        [](const Call& call) {
            const RecurrentLayer layer = layer_of(call.attributes);
            return View({states_of(cell), directions, layer.batch, layer.hidden}, call[0].dtype);
        },
    .cpu = run_recurrent_backward<cpu::recurrent_backward<cpu::CellMaths<cell>>>,
#ifdef REEL_WITH_CUDNN
    .cuda = run_recurrent_backward<cuda::recurrent_backward>,
#endif
    .byproducts = first_weight + directions * weights_per_direction,
    .placement = Placement::numbers_stay,
    .variant = directions == 1 ? "gradient" : "gradient.bidirectional"};

REEL_ON_DEMAND Tensor apply_to_list(const Op& op, LeanSpan<const Tensor> inputs, const Attributes& attributes) {
    const Scratch<const Tensor*> pointers(std::ssize(inputs));
    for (size_t i = 0; i < inputs.size(); ++i) pointers.data()[i] = &inputs[i];
    return apply(op, {pointers.data(), inputs.size()}, attributes, Overwrite::nothing);
}

template <Cell cell>
void fused_recurrent_gradients(const RecurrentLayer& layer, const Backward& b, LeanSpan<Tensor> of_inputs) {
    const auto count = static_cast<int>(input_count_of(layer));
    std::vector<Tensor> inputs(2 * count + 3);
    for (int i = 0; i <= count; ++i) inputs[i] = b.input(i);
    inputs[count + 1] = b.output();
    inputs[count + 2] = contiguous(b.upstream);
    const Tensor& x = inputs[recurrent_x];
    for (int i = 0; i < count; ++i) {
        const bool wanted = b.tracked(i) && i != initial_h && i != initial_c;
        of_inputs[i] = wanted ? Tensor(new_array(b.input_shape(i), x.dtype(), x.device())) : absent_input(x);
        inputs[count + 3 + i] = of_inputs[i];
    }
    if (layer.batch_major && b.tracked(recurrent_x)) {
        View& of_x = of_inputs[recurrent_x].array()->view;
        of_x = of_x.restrided(of_x.shape, {layer.inputs, layer.steps * layer.inputs, 1});
    }
    const Op& op = layer.directions == 1 ? recurrent_gradient_op<cell, 1> : recurrent_gradient_op<cell, 2>;
    const Tensor of_states = apply_to_list(op, inputs, b.attributes);
    for (int s = 0; s < states_of(cell); ++s)
        if (b.tracked(initial_h + s)) of_inputs[initial_h + s] = select(of_states, 0, s);
}

template <Cell cell>
void recurrent_gradients(const Backward& b, LeanSpan<Tensor> of_inputs) {
    const RecurrentLayer layer = layer_of(b.attributes);
    if (!recording && layer.batch > 0) return fused_recurrent_gradients<cell>(layer, b, of_inputs);
    const bool create_graph = recording;
    const Setting<bool> records(recording, true);
    std::vector<Tensor> inputs(input_count_of(layer)), sources;
    for (int i = 0; i < std::ssize(inputs); ++i) {
        inputs[i] = b.tracked(i) ? tracked_afresh(b.input(i)) : b.input(i);
        if (b.tracked(i)) sources.push_back(inputs[i]);
    }
    const std::vector<Tensor> found =
        grad(plain_layer<cell>(layer, inputs), sources, {.grad_output = b.upstream, .create_graph = create_graph});
    for (int i = 0, next = 0; i < std::ssize(inputs); ++i)
        if (b.tracked(i)) of_inputs[i] = found[next++];
}

template <Cell cell>
inline constinit const Op recurrent_op{
    .name = name_of(cell),
    .rule =
        [](const Call& call) {
            const RecurrentLayer layer = layer_of(call.attributes);
            return View(layer.output_numel() + states_of(cell) * layer.state_numel(), call[0].dtype);
        },
    .cpu = run_recurrent_forward<cpu::recurrent_forward<cpu::CellMaths<cell>>>,
#ifdef REEL_WITH_CUDNN
    .cuda = run_recurrent_forward<cuda::recurrent_forward>,
#endif
    .gradients = recurrent_gradients<cell>,
    .reads = {reads_all_inputs | reads_output, reads_all_inputs | reads_output, reads_all_inputs | reads_output},
    .byproducts = 1,
    .placement = Placement::numbers_stay};

/// The fused op, or on a GPU the plain composition for what cuDNN cannot do.
template <Cell cell>
Tensor apply_recurrent(RecurrentLayer layer, std::vector<Tensor> inputs) {
    const DType dtype = inputs[recurrent_x].dtype();
    const Device device = inputs[recurrent_x].device();
    for (const Tensor& input : inputs) layer.saves |= recording && input.requires_grad();
    int64_t reserve = device.is_cuda() ? 0 : cpu::recurrent_reserve(layer);
#ifdef REEL_WITH_CUDNN
    if (device.is_cuda() && cuda::suits_cudnn(layer))
        reserve = cuda::RecurrentPass(layer, dtype, device).reserve_numel();
#endif
    if (device.is_cuda() && reserve == 0) return plain_layer<cell>(layer, inputs);
    inputs.emplace_back(new_array(reserve, dtype, device));
    return apply_to_list(recurrent_op<cell>, inputs, attributes_of(layer));
}

/// Views of one array.
struct RecurrentResults {
    /// [steps, batch, directions * hidden], or with the first two swapped if the layer is batch-major.
    Tensor y;
    Tensor last[2];
};

/// The inputs are checked, and laid out as `RecurrentArrays` says.
template <Cell cell>
RecurrentResults recurrent_layer(const RecurrentLayer& layer, std::vector<Tensor> inputs) {
    Shape y_shape{layer.steps, layer.batch, layer.directions * layer.hidden};
    if (layer.batch_major) std::swap(y_shape[0], y_shape[1]);
    const int64_t y_numel = View(y_shape, f32).numel; // refuses a count that overflows
    const Tensor all = apply_recurrent<cell>(layer, std::move(inputs));
    RecurrentResults results{reshape(cut(all, {0, 0, y_numel}), y_shape), {}};
    for (int s = 0; s < states_of(cell); ++s)
        results.last[s] = reshape(cut(all, {0, y_numel + s * layer.state_numel(), layer.state_numel()}),
                                  {layer.directions, layer.batch, layer.hidden});
    return results;
}

} // namespace reel::detail
