#include "rows.hpp"

int main() {
    serve({
        {"add", binary(), OP(a + b)},
        {"sub", binary(), OP(a - b)},
        {"mul", binary(), OP(a * b)},
        {"mul by number", unary(), OP(a * 3)},
        {"div", binary(any_sign, above_zero), OP(a / b)},
        {"neg", unary(), OP(-a)},
        {"pow", binary(above_zero, any_sign), OP(pow(a, b))},
        {"pow by number", unary(above_zero), OP(pow(a, 1.7))},
        {"lt", binary(), OP(a < b)},
        {"where", ternary(flags()), OP(where(a, b, c))},
        {"exp", unary(), OP(exp(a))},
        {"log", unary(above_zero), OP(log(a))},
        {"sqrt", unary(above_zero), OP(sqrt(a))},
        {"sin", unary(), OP(sin(a))},
        {"tanh", unary(), OP(tanh(a))},
        {"sigmoid", unary(), OP(sigmoid(a))},
        {"relu", unary(), OP(relu(a))},
    });
}
