// The structure of a dataset's elements.
#pragma once

#include <reel/data/traversal.hpp>

namespace reel::data {

struct TensorSpec {
    DType dtype;
    /// -1 for a size that varies.
    Shape shape;
    /// Empty if the component has only a position.
    std::string name = {};

    friend bool operator==(const TensorSpec&, const TensorSpec&) = default;
    friend std::ostream& operator<<(std::ostream& out, const TensorSpec& spec) {
        return out << spec.name << (spec.name.empty() ? "" : ": ") << spec.dtype << ' ' << spec.shape;
    }
};

/// One for each component.
struct ElementSpec : std::vector<TensorSpec> {
    using vector::vector;

    friend std::ostream& operator<<(std::ostream& out, const ElementSpec& spec) {
        for (size_t i = 0; i < spec.size(); ++i) out << (i ? ", " : "(") << spec[i];
        return out << ')';
    }
};

} // namespace reel::data

namespace reel::detail::pipeline {

/// When the axis along which an element is batched counts as varying.
enum class OpenBatch : std::uint8_t { never, if_short, always };

data::ElementSpec spec_of(const Element& element, OpenBatch open);
/// Marks the sizes in which `element` differs as varying. Any other difference is an error of `op`.
void widen(const char* op, data::ElementSpec& spec, const Element& element, OpenBatch open);
/// Looks at the first few elements.
data::ElementSpec observed_spec(const Ref<Source>& source, OpenBatch open);
/// In dtypes and ranks, and if `by_size` in the sizes that both know. With `by_name` the order does not matter.
bool are_alike(const data::ElementSpec& a, const data::ElementSpec& b, bool by_name, bool by_size);

#if REEL_DEFINITIONS
REEL_BEGIN_OPS(Spec)
REEL_OP(data::ElementSpec) spec_of(const Element& element, OpenBatch open) {
    const Batching batching = element.batching();
    const bool opens =
        batching.samples > 0 && open >= (batching.may_be_short ? OpenBatch::if_short : OpenBatch::always);
    data::ElementSpec spec;
    for (size_t i = 0; i < element.size(); ++i) {
        const Tensor x = component_of(element, i);
        spec.push_back({x.dtype(), x.shape(), element.record->names ? element.record->names->list[i] : ""});
        if (opens && x.rank() > 0 && x.size(0) == batching.samples) spec.back().shape[0] = -1;
    }
    return spec;
}

REEL_OP(bool) are_alike(const data::ElementSpec& a, const data::ElementSpec& b, bool by_name, bool by_size) {
    if (a.size() != b.size()) return false;
    for (size_t i = 0; i < a.size(); ++i) {
        size_t at = i;
        for (size_t turn = 0; by_name && b[at].name != a[i].name; at = (at + 1) % b.size())
            if (++turn == b.size()) return false;
        const Shape &first = a[i].shape, &second = b[at].shape;
        if (a[i].dtype != b[at].dtype || first.rank() != second.rank()) return false;
        for (int axis = 0; by_size && axis < first.rank(); ++axis)
            if (first[axis] != second[axis] && first[axis] >= 0 && second[axis] >= 0) return false;
    }
    return true;
}

REEL_OP(void) widen(const char* op, data::ElementSpec& spec, const Element& element, OpenBatch open) {
    const data::ElementSpec other = spec_of(element, open);
    if (spec.empty()) spec = other;
    const bool by_name = !spec[0].name.empty() && !other[0].name.empty();
    if (!are_alike(spec, other, by_name, false)) fail(op, "the elements differ: one is ", spec, ", another ", other);
    for (size_t i = 0; i < spec.size(); ++i) {
        size_t at = i;
        while (by_name && other[at].name != spec[i].name) at = (at + 1) % other.size();
        for (int axis = 0; axis < spec[i].shape.rank(); ++axis)
            if (spec[i].shape[axis] != other[at].shape[axis]) spec[i].shape[axis] = -1;
    }
}

REEL_OP(data::ElementSpec) observed_spec(const Ref<Source>& source, OpenBatch open) {
    constexpr int elements_seen = 16;
    const Traversal look(source, Purpose::look);
    data::ElementSpec spec;
    Element element;
    for (int i = 0; i < elements_seen && look.next(element); ++i) widen("element_spec", spec, element, open);
    if (spec.empty()) fail("element_spec", "the dataset is empty, so it has no element to tell from");
    return spec;
}
REEL_END_OPS(Spec)
#endif

} // namespace reel::detail::pipeline
