#include "rows.hpp"

int main() {
    serve({
        {"sum", along_axes(), OP(sum(a, axis))},
        {"sum of all", unary(), OP(sum(a))},
        {"mean", along_axes(), OP(mean(a, axis))},
        {"max", along_axes(), OP(EITHER(max(a, axis), amax(a, axis)))},
        {"argmax", along_axes(), OP(argmax(a, axis))},
        {"softmax", along_axes(), OP(softmax(a, axis))},
        {"log_softmax", along_axes(), OP(log_softmax(a, axis))},
    });
}
