#include "rows.hpp"

std::vector<Case> even_rows(const Scale& scale) {
    const Extents shape = scale.matrix();
    return {{"last axis", {{{shape[0], shape[1] / 2 * 2}}}}};
}

int main() {
    serve({
        {"relu", unary(), OP(relu(a))},
        {"leaky_relu", unary(), OP(leaky_relu(a))},
        {"relu6", unary(), OP(relu6(a))},
        {"hardtanh", unary(), OP(hardtanh(a))},
        {"hardsigmoid", unary(), OP(hardsigmoid(a))},
        {"hardswish", unary(), OP(hardswish(a))},
        {"sigmoid", unary(), OP(sigmoid(a))},
        {"log_sigmoid", unary(), OP(log_sigmoid(a))},
        {"silu", unary(), OP(silu(a))},
        {"gelu", unary(), OP(gelu(a))},
        {"softplus", unary(), OP(softplus(a))},
        {"mish", unary(), OP(mish(a))},
        {"elu", unary(), OP(elu(a))},
        {"selu", unary(), OP(selu(a))},
        {"gelu by tanh", unary(), OP(EITHER(gelu(a, Approximate::tanh), gelu(a, "tanh")))},
        {"glu", even_rows, OP(glu(a))},
    });
}
