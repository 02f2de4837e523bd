#include "rows.hpp"

namespace {

Cases with_target(Values input = any_sign, Values target = any_sign) {
    return [=](const Scale& scale) -> std::vector<Case> {
        const Extents shape = scale.matrix();
        const Input targets{shape, without_gradient(target)};
        return {{"contiguous", {{shape, input}, targets}}, {"transposed", {transposed(shape, input), targets}}};
    };
}

std::vector<Case> with_labels(const Scale& scale) {
    const auto labels = [](const Extents& logits) { return Input{{logits[0]}, indices_below(logits[1])}; };
    const Extents many = scale.matrix(), few = scale.rows_of(5);
    return {{"contiguous", {{many}, labels(many)}},
            {"transposed", {transposed(many), labels(many)}},
            {"few classes", {{few}, labels(few)}}};
}

} // namespace

int main() {
    serve({
        {"mse_loss", with_target(), OP(mse_loss(a, b))},
        {"cross_entropy", with_labels, OP(EITHER(cross_entropy(a, b), cross_entropy_loss(a, b)))},
    });
}
