// The ops over the attention kernels. Their terms are a query, a key and a value [batch, heads, length, features]; or,
// `packed`, all three in one [batch, length, 3 * heads * features], whose gradient is then written in one piece.
#pragma once

#include <reel/ops/attention_composed.hpp>

#if REEL_DEFINITIONS
#include <reel/cpu/attention_gradient.hpp>
#include <reel/ops/join.hpp>

namespace reel::detail {

/// A new layout in which the axes `outer` and `outer + 1` are swapped in memory, or not.
inline View swapped_layout(Sizes shape, DType dtype, int outer, bool swapped) {
    if (!swapped) return {shape, dtype};
    const Sizes wanted = shape;
    std::swap(shape[outer], shape[outer + 1]);
    const View stored(shape, dtype);
    Sizes strides = stored.strides;
    std::swap(strides[outer], strides[outer + 1]);
    return stored.restrided(wanted, strides);
}

inline bool is_swapped(const View& x, int outer) { return x.strides[outer] < x.strides[outer + 1]; }

/// The op's inputs are the terms, any mask, any random key, and the statistics, a by-product. Its gradient's are the
/// same, then the result, the upstream, and unless packed two by-products: the gradients of the key and the value.
template <bool packed>
struct FusedAttention {
    static constexpr const char* name = packed ? "self_attention" : "scaled_dot_product_attention";
    static constexpr size_t terms = packed ? 1 : 3;

    /// Part `part` of `parts` of a packed view, with its heads apart.
    static View heads_of(const View& x, const Call& call, int64_t part = 0, int64_t parts = 1) {
        if (!packed) return x;
        const int64_t heads = call.attributes.ints[attention_setting_count], width = x.shape[2] / parts,
                      step = x.strides[2];
        return x.restrided({x.shape[0], heads, x.shape[1], width / heads},
                           {x.strides[0], width / heads * step, x.strides[1], step}, part * width * step);
    }

    /// Given the number of the op's inputs.
    static bool has_mask(size_t count, const Attributes& attributes) {
        return count > terms + 1 + drops_weights(attributes);
    }

    /// From the first `count` inputs, which are the op's own.
    static Attention problem(const Call& call, size_t count, const View& result) {
        const auto term = [&](int i) { return heads_of(call[packed ? 0 : i], call, i, 3); };
        const View *const mask = has_mask(count, call.attributes) ? &call[terms] : nullptr,
                          &statistics = call[count - 1];
        return {attention_settings(call.attributes, call[count - 2]),
                term(0),
                term(1),
                term(2),
                heads_of(result, call),
                mask,
                statistics.numel ? statistics.data : nullptr};
    }

    /// The heads lie side by side, so that merging them is a view.
    static View result_layout(const Call& call) {
        Sizes shape = call[0].shape;
        shape.back() = packed ? shape.back() / 3 : call[2].shape.back();
        return swapped_layout(shape, call[0].dtype, packed ? 0 : 1, !packed || is_swapped(call[0], 0));
    }

    template <void (*kernel)(const Attention&)>
    static void forward(const Call& call, const View& out) {
        kernel(problem(call, call.inputs.size(), out));
    }

    static View gradient_layout(const View& term) {
        return swapped_layout(term.shape, term.dtype, packed ? 0 : 1, is_swapped(term, packed ? 0 : 1));
    }

    template <void (*kernel)(const Attention&, const AttentionGradients&)>
    static void backward(const Call& call, const View& out) {
        const size_t count = call.inputs.size() - terms - 1;
        const auto term = [&](int i) { return heads_of(packed || i == 0 ? out : call[count + 1 + i], call, i, 3); };
        kernel(problem(call, count, call[count]), {heads_of(call[count + 1], call), term(0), term(1), term(2)});
    }

    static void composed_gradients(const Backward& b, LeanSpan<Tensor> of_inputs) {
        const auto count = static_cast<int>(of_inputs.size());
        const Tensor mask = has_mask(count, b.attributes) ? b.input(terms) : Tensor();
        const AttentionCall settings{b.attributes.reals[0], b.attributes.reals[1], b.attributes.ints[0] != 0,
                                     drops_weights(b.attributes) ? b.input(count - 2) : Tensor()};
        if constexpr (packed) {
            const int64_t heads = b.attributes.ints[attention_setting_count];
            std::vector<Tensor> parts = unpacked(b.input(0), heads);
            composed_attention_gradients(parts, mask, transpose(unflatten(b.upstream, 2, {heads, -1}), 1, 2), settings);
            of_inputs[0] = flatten(transpose(cat(parts, 1), 1, 2), 2);
        } else {
            for (int i = 0; i < 3; ++i) of_inputs[i] = b.input(i);
            composed_attention_gradients(of_inputs, mask, b.upstream, settings);
        }
    }

    static std::vector<Tensor> unpacked(const Tensor& qkv, int64_t heads) {
        return chunk(transpose(unflatten(qkv, 2, {3 * heads, qkv.size(2) / (3 * heads)}), 1, 2), 3, 1);
    }

    static void gradients(const Backward& b, LeanSpan<Tensor> of_inputs) {
        if (recording) return composed_gradients(b, of_inputs);
        Tensor saved[terms + 3];
        const Tensor result = b.output();
        const Tensor* inputs[2 * terms + 4];
        size_t count = 0;
        for (; count < of_inputs.size(); ++count) inputs[count] = &(saved[count] = b.input(static_cast<int>(count)));
        inputs[count++] = &result;
        inputs[count++] = &b.upstream;
        for (size_t i = 1; i < terms; ++i) {
            const View& term = saved[i].layout();
            const Ref<Array> array = new_array(term.shape, term.dtype, term.device);
            array->view = array->view.restrided(term.shape, gradient_layout(term).strides);
            inputs[count++] = &(of_inputs[i] = Tensor(array));
        }
        of_inputs[0] = apply(gradient_op, {inputs, count}, b.attributes, Overwrite::nothing);
    }

    static constexpr Op gradient_op{.name = name,
                                    .rule = [](const Call& call) { return gradient_layout(call[0]); },
                                    .cpu = backward<cpu::attention_gradients<>>,
                                    .cuda = REEL_IF_CUDA(backward<cuda::attention_gradients<>>),
                                    .byproducts = terms - 1,
                                    .placement = Placement::numbers_stay,
                                    .variant = "gradient"};

    static constexpr std::uint8_t everything = reads_all_inputs | reads_output;
    static constexpr Op op{.name = name,
                           .rule = result_layout,
                           .cpu = forward<cpu::attend<>>,
                           .cuda = REEL_IF_CUDA(forward<cuda::attend<>>),
                           .gradients = gradients,
                           .reads = {everything, everything, everything},
                           .byproducts = 1,
                           .placement = Placement::numbers_stay};

    /// `scores` is the shape [batch, heads, queries, keys], which any mask has.
    static Tensor run(std::initializer_list<const Tensor*> given, const Tensor& mask, const Sizes& scores,
                      const AttentionCall& settings) {
        const Tensor* inputs[terms + 3];
        size_t count = 0;
        bool tracked = false;
        for (const Tensor* term : given) tracked |= (inputs[count++] = term)->requires_grad() && recording;
        if (mask.defined()) inputs[count++] = &mask;
        if (settings.random_key.defined()) inputs[count++] = &settings.random_key;
        const Tensor statistics(
            new_array({tracked ? scores[0] : 0, scores[1], 2, scores[2]}, inputs[0]->dtype(), inputs[0]->device()));
        inputs[count++] = &statistics;
        Attributes attributes = settings.attributes();
        attributes.ints.push_back(scores[1]);
        return apply(op, {inputs, count}, attributes, Overwrite::nothing);
    }
};

} // namespace reel::detail
#endif
