// One step of an LSTM and of a GRU. `forward` is written for any value type: lanes make the kernel, and tensors the
// plain composition. It is given the gates' products with the input and with h, and leaves the gates' values.
#pragma once

#include <reel/base/recurrent_layer.hpp>
#include <reel/cpu/lanes.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

struct LstmMaths {
    static constexpr int gates = 4;
    static constexpr bool has_c = true;
    /// The products with the input and with h have one gradient.
    static constexpr int gradient_parts = gates;

    template <class V>
    REEL_INLINE static void forward(V (&gate)[gates], const V (&of_h)[gates], V& h, V& c) {
        auto& [in, forget, candidate, out] = gate;
        in = gate_of(in + of_h[0]);
        forget = gate_of(forget + of_h[1]);
        candidate = tanh(candidate + of_h[2]);
        out = gate_of(out + of_h[3]);
        c = forget * c + in * candidate;
        h = out;
    }
    /// The new h, from what `forward` left. Apart, the two chains of dependent instructions are short enough to
    /// overlap.
    template <class V>
    REEL_INLINE static V output(const V& h, const V& c) {
        return h * tanh(c);
    }

    /// Takes `d_h` and `d_c` to the step before, less what goes through the weights.
    template <class V>
    REEL_INLINE static void backward(const V (&gate)[gates], V, V c_before, V& d_h, V& d_c, V (&d)[gradient_parts]) {
        const auto& [in, forget, candidate, out] = gate;
        const V squashed = tanh(forget * c_before + in * candidate);
        d_c = d_c + d_h * out * (1 - squashed * squashed);
        d[0] = d_c * candidate * (1 - in) * in;
        d[1] = d_c * c_before * (1 - forget) * forget;
        d[2] = d_c * in * (1 - candidate * candidate);
        d[3] = d_h * squashed * (1 - out) * out;
        d_c = d_c * forget;
        d_h = 0;
    }
};

struct GruMaths {
    static constexpr int gates = 3;
    static constexpr bool has_c = false;
    /// For the products with the input, then for those with h.
    static constexpr int gradient_parts = 2 * gates;

    /// In the place of c it leaves what the reset gate multiplies.
    template <class V>
    REEL_INLINE static void forward(V (&gate)[gates], const V (&of_h)[gates], V& h, V& unreset) {
        auto& [reset, update, candidate] = gate;
        reset = gate_of(reset + of_h[0]);
        update = gate_of(update + of_h[1]);
        unreset = of_h[2];
        candidate = tanh(candidate + reset * unreset);
        h = (h - candidate) * update + candidate;
    }
    template <class V>
    REEL_INLINE static V output(const V& h, const V&) {
        return h;
    }

    template <class V>
    REEL_INLINE static void backward(const V (&gate)[gates], V h_before, V unreset, V& d_h, V&,
                                     V (&d)[gradient_parts]) {
        const auto& [reset, update, candidate] = gate;
        d[2] = d_h * (1 - update) * (1 - candidate * candidate);
        d[5] = d[2] * reset;
        d[0] = d[3] = d[2] * unreset * (1 - reset) * reset;
        d[1] = d[4] = d_h * (h_before - candidate) * (1 - update) * update;
        d_h = d_h * update;
    }
};

template <detail::Cell cell>
using CellMaths = std::conditional_t<cell == detail::Cell::lstm, LstmMaths, GruMaths>;

} // namespace REEL_ARCH
} // namespace reel::cpu
