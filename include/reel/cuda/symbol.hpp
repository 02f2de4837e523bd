// A value that prints what is done to it as CUDA source. It has the operators and functions of `cpu::Lanes`, so maths
// written for "any value type" gives the GPU's kernel too.
#pragma once
#ifdef REEL_CUDA

#include <reel/base/error.hpp>
#include <reel/cuda/source.hpp>

#include <charconv>
#include <cmath>
#include <utility>

namespace reel::cuda {

/// Collects the body of one function. The symbols that its thread makes while it lives are that function's variables.
class Printer {
public:
    explicit Printer(std::string_view signature)
        : text_(detail::joined("INLINE ", signature, " {\n")), outer_(std::exchange(current_, this)) {}
    Printer(const Printer&) = delete;
    Printer& operator=(const Printer&) = delete;
    ~Printer() { current_ = outer_; }

    /// Each {} in `pattern` stands for the next of the variables.
    [[gnu::noinline]] static void statement(std::string_view pattern, std::initializer_list<int> variables) {
        std::string& text = current_->text_ += "    ";
        for (const int variable : variables) {
            const size_t at = pattern.find("{}");
            text += detail::joined(pattern.substr(0, at), 'v', variable);
            pattern.remove_prefix(at + 2);
        }
        text += detail::joined(pattern, ";\n");
    }

    /// A new variable with the value of the expression `pattern`.
    [[gnu::noinline]] static int variable(DType dtype, std::string_view pattern, std::initializer_list<int> operands) {
        const int number = current_->variables_++;
        statement(detail::joined("const ", type_name(dtype), " v", number, " = ", pattern), operands);
        return number;
    }

    [[gnu::noinline]] static int constant(DType dtype, double value) {
        if (std::isnan(value)) return variable(dtype, "not_a_number<float>()", {});
        if (std::isinf(value)) return variable(dtype, value > 0 ? "infinity<float>()" : "-infinity<float>()", {});
        char digits[32] = {};
        std::to_chars(digits, std::end(digits) - 1, value, std::chars_format::scientific);
        return variable(dtype, digits, {});
    }

    [[gnu::noinline]] static int constant(DType dtype, int64_t value) {
        return variable(dtype, detail::joined("int64_t(", static_cast<uint64_t>(value), "ull)"), {});
    }

    std::string finish() const { return text_ + "}\n"; }

private:
    REEL_GLOBAL static thread_local Printer* current_ = nullptr;
    std::string text_;
    Printer* outer_;
    int variables_ = 0;
};

template <class T>
struct Symbol {
    using Element = T;

    struct Mask {
        int variable = 0;

        static Mask of(std::string_view pattern, auto... operands) {
            return {Printer::variable(boolean, pattern, {operands.variable...})};
        }
        friend Mask operator&(Mask a, Mask b) { return of("{} && {}", a, b); }
        friend Mask operator|(Mask a, Mask b) { return of("{} || {}", a, b); }
        friend Mask operator^(Mask a, Mask b) { return of("{} != {}", a, b); }
        friend Mask operator~(Mask a) { return of("!{}", a); }
        friend Mask operator!(Mask a) { return ~a; }
        friend Mask logical_and(Mask a, Mask b) { return a & b; }
        friend Mask logical_or(Mask a, Mask b) { return a | b; }
        friend Mask logical_xor(Mask a, Mask b) { return a ^ b; }
        friend Mask logical_not(Mask a) { return ~a; }
    };

    int variable = 0;

    Symbol() = default;
    template <detail::Number S>
    Symbol(S value)
        : variable(Printer::constant(
              dtype_of<T>,
              static_cast<std::conditional_t<std::is_integral_v<T>, int64_t, double>>(static_cast<T>(value)))) {}
    /// 1 where the mask is set, else 0.
    explicit Symbol(Mask mask) : Symbol(of("{}", mask)) {}

    /// The value of a CUDA expression, in which each {} stands for the next operand.
    static Symbol of(std::string_view pattern, auto... operands) {
        Symbol result;
        result.variable = Printer::variable(dtype_of<T>, pattern, {operands.variable...});
        return result;
    }

    /// The same for arithmetic on the first operand. Signed integers must wrap, which NVRTC does not promise.
    static Symbol wrapping(std::string_view pattern, auto... operands) {
        if constexpr (!std::signed_integral<T>) return of(pattern, operands...);
        return of(std::string(pattern).replace(pattern.find("{}"), 2, "uint64_t({})"), operands...);
    }

    /// A thread has one lane.
    Symbol first() const { return *this; }

    friend Symbol operator+(Symbol a, Symbol b) { return wrapping("{} + {}", a, b); }
    friend Symbol operator-(Symbol a, Symbol b) { return wrapping("{} - {}", a, b); }
    friend Symbol operator*(Symbol a, Symbol b) { return wrapping("{} * {}", a, b); }
    friend Symbol operator/(Symbol a, Symbol b) { return of("{} / {}", a, b); }
    friend Symbol operator-(Symbol a) { return wrapping("-{}", a); }
    friend Symbol operator*(Symbol a, Mask b) { return a * Symbol(b); }
    friend Symbol operator*(Mask a, Symbol b) { return Symbol(a) * b; }
    friend Symbol operator&(Symbol a, Symbol b) { return of("{} & {}", a, b); }
    friend Symbol operator|(Symbol a, Symbol b) { return of("{} | {}", a, b); }
    friend Symbol operator^(Symbol a, Symbol b) { return of("{} ^ {}", a, b); }
    friend Symbol operator~(Symbol a) { return of("~{}", a); }
    friend Mask operator==(Symbol a, Symbol b) { return Mask::of("{} == {}", a, b); }
    friend Mask operator!=(Symbol a, Symbol b) { return Mask::of("{} != {}", a, b); }
    friend Mask operator<(Symbol a, Symbol b) { return Mask::of("{} < {}", a, b); }
    friend Mask operator<=(Symbol a, Symbol b) { return Mask::of("{} <= {}", a, b); }
    friend Mask operator>(Symbol a, Symbol b) { return b < a; }
    friend Mask operator>=(Symbol a, Symbol b) { return b <= a; }

    friend Symbol where(Mask mask, Symbol a, Symbol b) { return of("{} ? {} : {}", mask, a, b); }
    friend Symbol fma(Symbol a, Symbol b, Symbol c) {
        return wrapping(std::is_integral_v<T> ? "{} * {} + {}" : "fma({}, {}, {})", a, b, c);
    }
    friend Mask isnan(Symbol x) { return x != x; } // NOLINT(misc-redundant-expression)
    friend Symbol maximum(Symbol a, Symbol b) { return of("maximum({}, {})", a, b); }
    friend Symbol minimum(Symbol a, Symbol b) { return of("minimum({}, {})", a, b); }
    friend Symbol clamp(Symbol x, Symbol min, Symbol max) { return minimum(max, maximum(min, x)); }
};

/// The source of `name(const Faults&, const T* x)`, which computes `f(x[0], ..., x[count - 1])`: a T, or a bool for a
/// mask.
template <class T, int count, class F>
std::string printed_function(const char* name, const F& f) {
    const Printer printer(detail::joined("auto ", name, "(const Faults& faults, const T* x)"));
    [[maybe_unused]] Symbol<T> x[count + 1];
    for (int i = 0; i < count; ++i) x[i] = Symbol<T>::of(detail::joined("x[", i, ']'));
    [&]<int... i>(std::integer_sequence<int, i...>) {
        Printer::statement("return {}", {f(x[i]...).variable});
    }(std::make_integer_sequence<int, count>());
    return printer.finish();
}

} // namespace reel::cuda

#endif
