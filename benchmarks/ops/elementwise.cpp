#include "rows.hpp"

std::vector<Case> short_rows(const Scale& scale) {
    const Extents pairs = scale.rows_of(2), triples = scale.rows_of(3);
    return {{"broadcast row of 2", {{pairs}, {{pairs[1]}}}},
            {"broadcast row of 3", {{triples}, {{triples[1]}}}},
            {"broadcast column, 3 wide", {{triples}, {{triples[0], 1}}}},
            {"transposed, 3 wide", {{triples}, transposed(triples)}}};
}

int main() {
    serve({
        {"add", binary(), OP(a + b)},
        {"add on short rows", short_rows, OP(a + b)},
        {"sub", binary(), OP(a - b)},
        {"mul", binary(), OP(a * b)},
        {"mul by number", unary(), OP(a * 3)},
        {"div", binary(any_sign, above_zero), OP(a / b)},
        {"neg", unary(), OP(-a)},
        {"add integers", binary(between(1, 20), between(1, 20)), OP(a + b), {.dtypes = "i64 i32 u8"}},
        {"mul integers", binary(between(1, 20), between(1, 20)), OP(a * b), {.dtypes = "i64 u8"}},
        {"add booleans", binary(flags(), flags()), OP(a + b), {.dtypes = "boolean"}},
        {"floor_divide", binary(without_gradient(any_sign), without_gradient(above_zero)), OP(floor_divide(a, b))},
        {"remainder", binary(any_sign, above_zero), OP(remainder(a, b))},
        {"fmod", binary(any_sign, above_zero), OP(fmod(a, b))},
        {"floor_divide integers",
         binary(between(1, 20), between(1, 20)),
         OP(floor_divide(a, b)),
         {.dtypes = "i64 i32 u8"}},
        {"remainder by number", unary(between(1, 20)), OP(remainder(a, 7)), {.dtypes = "i64 i32 u8"}},
        {"to f32", unary(between(1, 20)), OP(a.to(f32)), {.dtypes = "f64 i64 u8"}},
        {"to i64", unary(without_gradient(any_sign)), OP(a.to(i64))},
        {"to u8", unary(without_gradient(above_zero)), OP(a.to(u8))},
        {"to boolean", unary(without_gradient(any_sign)), OP(a.to(boolean))},
        {"lt", binary(), OP(a < b)},
        {"eq to number", unary(between(1, 20)), OP(a == 3), {.dtypes = "f32 i64 i32 u8"}},
        {"where", ternary(flags()), OP(where(a, b, c))},
        {"isnan", unary(), OP(isnan(a))},
        {"isfinite", unary(), OP(isfinite(a))},
        {"isclose", binary(), OP(isclose(a, b))},
        {"logical_and", binary(flags(), flags()), OP(logical_and(a, b)), {.dtypes = "boolean"}},
        {"logical_not", unary(flags()), OP(logical_not(a)), {.dtypes = "boolean"}},
        {"bitwise_xor", binary(between(1, 20), between(1, 20)), OP(a ^ b), {.dtypes = "i64 i32 u8"}},
        {"bitwise_left_shift", unary(between(1, 20)), OP(bitwise_left_shift(a, 3)), {.dtypes = "i64 i32 u8"}},
        {"abs", unary(), OP(abs(a))},
        {"sign", unary(), OP(sign(a))},
        {"floor", unary(), OP(floor(a))},
        {"round", unary(), OP(round(a))},
        {"nan_to_num", unary(), OP(nan_to_num(a))},
        {"maximum", binary(), OP(maximum(a, b))},
        {"clamp", unary(), OP(clamp(a, -1, 1))},
        {"lerp", ternary(), OP(lerp(a, b, c))},
    });
}
