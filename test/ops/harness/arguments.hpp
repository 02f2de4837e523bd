// The named arguments of one call, which reel's side and PyTorch's side both see.
#pragma once

#include "../../support/plain.hpp"

#include <reel/core/operand.hpp>

#include <map>
#include <string>
#include <variant>

namespace reel::testing {

using Tensors = std::vector<Tensor>;
using Integers = std::vector<int64_t>;

/// An argument that is not a tensor. The first alternative is Python's None.
using Value = std::variant<std::monostate, bool, int64_t, double, Integers, DType, std::string>;

/// A tensor argument, before it is laid out in memory.
struct Input {
    std::string name;
    Plain values;
    DType dtype;
    Layout layout = {};
    Tracked tracked = Tracked::no;
    /// One of a list of tensors, which share the name.
    bool listed = false;
    /// Its values stay valid if those at the start of an axis are repeated along it.
    bool expandable = false;

    Tensor tensor() const { return to_tensor(values, dtype, layout, tracked); }
};

struct Sample {
    std::vector<Input> inputs;
    std::map<std::string, Value> values;
};

/// What a row's call reads. A name that was not drawn, or that has another type, is a std::logic_error.
class Arguments {
public:
    using Name = const char*;

    explicit Arguments(const Sample& sample);

    /// Undefined if the sampler gave `none`.
    const Tensor& operator[](Name name) const;
    /// A tensor or a C++ number.
    Operand operand(Name name) const;
    Tensors list(Name name) const;

    /// False if the sampler gave `none`.
    bool has(Name name) const;
    bool flag(Name name) const;
    int64_t integer(Name name) const;
    double real(Name name) const;
    /// A bool, an integer or a real, as it was drawn.
    Scalar scalar(Name name) const;
    const Integers& integers(Name name) const;
    Shape shape(Name name) const { return integers(name); }
    Axes axes(Name name) const { return integers(name); }
    DType dtype(Name name) const;
    const std::string& text(Name name) const;
    /// The choice that the text names: `a.choice<Mode>("mode", {{"reflect", Mode::reflect}, ...})`.
    template <class T>
    T choice(Name name, std::initializer_list<std::pair<const char*, T>> choices) const {
        for (const auto& [key, chosen] : choices)
            if (text(name) == key) return chosen;
        throw std::logic_error("no choice is called " + text(name));
    }

    /// In the order of the sample's inputs.
    Tensors tensors;
    /// Where an op that takes no tensor should make its result.
    Device device;

private:
    const Value& value(Name name) const;
    template <class T>
    const T& get(Name name) const;
    const Tensor* find(Name name) const;

    const Sample& sample_;
};

/// The arguments that are not tensors, as Python's `name=value, ...`.
std::string python_keywords(const Sample& sample);
const char* python_name(DType dtype);

} // namespace reel::testing
