// A window is a strided part of a tensor, such as a slice or a diagonal. Reading one, writing to one and adding to one
// are each other's gradients.
#pragma once

#include <reel/core/creation.hpp>
#include <reel/core/primitives.hpp>

#if REEL_DEFINITIONS
namespace reel::detail {

/// The shape and dtype of the first input, and its order in memory, so that the two are walked together.
inline View same_as_first(const Call& call) {
    const View& x = call[0];
    return x.dense() ? x.restrided(x.shape, x.strides) : View(x.shape, x.dtype);
}

/// An op that changes some elements of its first input starts with this. The output may be the input's own memory.
inline void start_from_first(const Call& call, const View& out) {
    if (out.data != call[0].data) copy_elements(out, call[0]);
}

/// `diagonal` gives the ops ids of their own.
template <View (*window)(const View&, const Sizes&), bool diagonal = false>
struct Window {
    static Tensor read(const Tensor& x, const Attributes& attributes) { return apply(read_op, {&x}, attributes); }
    /// `value` broadcasts to the window. Both work in place if `x` alone holds its memory.
    static void write(Tensor& x, const Tensor& value, const Attributes& attributes) {
        x = apply(write_op, {&x, &value}, attributes, Overwrite::first);
    }
    static void add(Tensor& x, const Tensor& value, const Attributes& attributes) {
        x = apply(add_op, {&x, &value}, attributes, Overwrite::first);
    }

    /// A copy if the first input has a gradient too, since a view would keep that from being changed in place.
    static Tensor value_gradient(const Backward& b) {
        const Tensor part = read(b.upstream, b.attributes);
        return b.edges()[0].source ? copy_as(part, part.dtype()) : part;
    }
    static Tensor write_gradient(const Backward& b, int input) {
        if (input == 1) return value_gradient(b);
        const Tensor zero = zeros({}, b.upstream.dtype());
        return apply(write_op, {&b.upstream, &zero}, b.attributes, Overwrite::first);
    }

    static constexpr Op read_op{
        .name = "slice",
        .rule = [](const Call& call) { return window(call[0], call.attributes.ints); },
        .gradient =
            [](const Backward& b, int) {
                Tensor total = zeros_after(b.upstream, b.input_shape(0));
                write(total, b.upstream, b.attributes);
                return total;
            },
        .add_gradient = [](const Backward& b, Tensor& total) { add(total, b.upstream, b.attributes); },
        .variant = diagonal ? "diagonal" : nullptr};

    static constexpr Op write_op = on_any_device({.name = "set",
                                                  .rule = same_as_first,
                                                  .cpu =
                                                      [](const Call& call, const View& out) {
                                                          start_from_first(call, out);
                                                          copy_elements(window(out, call.attributes.ints), call[1]);
                                                      },
                                                  .gradient = write_gradient,
                                                  .reuses_upstream = true,
                                                  .placement = Placement::numbers_stay,
                                                  .only_copies = true,
                                                  .variant = diagonal ? "diagonal" : "slice"});

    static constexpr Op add_op = on_any_device(
        {.name = "slice",
         .rule = same_as_first,
         .cpu =
             [](const Call& call, const View& out) {
                 start_from_first(call, out);
                 const View part = window(out, call.attributes.ints);
                 const View* const terms[] = {&part, &call[1]};
                 if (part.numel > 0) elementwise_op<Add>.cpu({call.name, terms, no_attributes}, part);
             },
         .gradient = [](const Backward& b, int input) { return input == 0 ? b.upstream : value_gradient(b); },
         .variant = diagonal ? "diagonal.add" : "add"});
};

/// `count` positions along `axis`, `step` apart. With a step of 0 it is one position, and the axis goes away.
struct Cut {
    int64_t axis, start, count, step = 1;
};

/// Up to three cuts, made one after the other.
struct Cuts : Attributes {
    static constexpr size_t capacity = max_rank / 4;

    explicit Cuts(const Cut& cut) : Cuts(LeanSpan(&cut, 1)) {}
    /// The first of `cuts`, as many as fit.
    explicit Cuts(LeanSpan<const Cut> cuts) {
        for (const Cut& cut : cuts.first(std::min(cuts.size(), capacity)))
            for (const int64_t entry : {cut.axis, cut.start, cut.count, cut.step}) ints.push_back(entry);
    }
};

inline View cut_view(const View& x, const Sizes& cuts) {
    Sizes shape = x.shape, strides = x.strides;
    int64_t offset = 0;
    for (int i = 0; i < cuts.rank(); i += 4) {
        const auto [axis, start, count, step] = Cut{cuts[i], cuts[i + 1], cuts[i + 2], cuts[i + 3]};
        offset += start * strides[axis];
        shape[axis] = count;
        strides[axis] *= step;
        if (step != 0) continue;
        shape = shape.erased(static_cast<int>(axis));
        strides = strides.erased(static_cast<int>(axis));
    }
    return x.restrided(shape, strides, offset);
}

using CutWindow = Window<cut_view>;

inline Tensor cut(const Tensor& x, Cut along) { return CutWindow::read(x, Cuts(along)); }

/// A contiguous list that kernels read on the host, as an input of an op on `device` whose numbers stay. For a GPU that
/// is the list's head, which passes for a number.
inline Tensor host_list(const Tensor& list, Device device) { return device.is_cuda() ? cut(list, {0, 0, 1, 0}) : list; }

/// Any number of cuts.
inline Tensor cut(const Tensor& x, LeanSpan<const Cut> cuts) {
    if (cuts.empty()) return x;
    const Tensor part = CutWindow::read(x, Cuts(cuts));
    return cuts.size() <= Cuts::capacity ? part : cut(part, cuts.subspan(Cuts::capacity));
}

inline void write_cut(Tensor& x, LeanSpan<const Cut> cuts, const Tensor& value) {
    if (cuts.size() <= Cuts::capacity) return CutWindow::write(x, value, Cuts(cuts));
    Tensor part = CutWindow::read(x, Cuts(cuts));
    write_cut(part, cuts.subspan(Cuts::capacity), value);
    CutWindow::write(x, part, Cuts(cuts));
}

} // namespace reel::detail
#endif
