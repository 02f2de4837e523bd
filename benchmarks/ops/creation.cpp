#include "rows.hpp"

int main() {
    serve({
        {"full", no_inputs, OP(full(shape, 3, dtype))},
        {"arange", no_inputs, OP(arange(shape[0] * shape[1], dtype))},
        {"rand", no_inputs, OP(rand(shape, dtype)), {.same_values = false}},
        {"randn", no_inputs, OP(randn(shape, dtype)), {.same_values = false}},
        {"randint", no_inputs, OP(EITHER(randint(1000, shape), randint(1000, shape, dtype))), {"i64", false}},
    });
}
