// Ops by name. A signature such as "softmax(x, axis)" names the parameters of a front and gives their defaults. The
// front's own types tell which of them are inputs, and how the text of an attribute is read.
#pragma once

#include "handles.hpp"

#include <reel/core/operand.hpp>

#include <optional>

namespace reel::c_api {

struct NamedOp;

/// A call's inputs and attributes, which are read in the order of the signature.
class Arguments {
public:
    Arguments(const NamedOp& op, const Tensors& inputs, std::string_view attributes);

    /// The value of the next parameter. The kinds of T are in arguments.cpp.
    template <class T>
    T next();
    /// Refuses what is left over.
    void finish() const;

    /// "name" or "name=text".
    struct Entry {
        std::string_view name;
        std::optional<std::string_view> text;
    };

private:
    template <class... Parts>
    [[noreturn]] void refuse_call(const Parts&... parts) const;
    std::vector<Entry> entries_in(std::string_view text) const;

    const NamedOp& op_;
    const Tensors& inputs_;
    std::vector<Entry> parameters_, unread_;
    size_t parameters_read_ = 0, inputs_read_ = 0;
};

struct NamedOp {
    template <class Result, class... Parameters>
    NamedOp(const char* text, Result (*function)(Parameters...))
        : signature(text), front_(reinterpret_cast<Front>(function)), call_(call<Result, Parameters...>) {}
    /// These two choose among overloads.
    static NamedOp unary(const char* text, Tensor (*function)(const Tensor&)) { return {text, function}; }
    static NamedOp binary(const char* text, Tensor (*function)(const Operand&, const Operand&)) {
        return {text, function};
    }

    std::string_view name() const { return {signature, std::string_view(signature).find('(')}; }
    Tensors operator()(const Tensors& inputs, std::string_view attributes) const {
        Arguments arguments(*this, inputs, attributes);
        return call_(front_, arguments);
    }

    const char* signature;

private:
    using Front = void (*)();
    template <class Parameter>
    using Held = std::conditional_t<std::is_same_v<Parameter, const Operand&>, Tensor, std::decay_t<Parameter>>;

    /// Compiled once for each type of front, and not for each op.
    template <class Result, class... Parameters>
    static Tensors call(Front front, Arguments& arguments) {
        // Braces evaluate from left to right.
        struct Caller {
            Caller(Tensors& results, Front f, const Arguments& all, const Held<Parameters>&... values) {
                all.finish();
                results = {reinterpret_cast<Result (*)(Parameters...)>(f)(values...)};
            }
        };
        Tensors results;
        const Caller caller{results, front, arguments, arguments.next<Held<Parameters>>()...};
        return results;
    }

    Front front_;
    Tensors (*call_)(Front, Arguments&);
};

/// In op_table.cpp.
LeanSpan<const NamedOp> all_ops();
/// The error for an unknown name suggests the nearest.
const NamedOp& find_op(std::string_view name);

} // namespace reel::c_api
