#include "rows.hpp"

namespace {

constexpr Values probability = between(0.01, 0.99);

Cases with_target(Values input = any_sign, Values target = any_sign) {
    return [=](const Scale& scale) -> std::vector<Case> {
        const Extents shape = scale.matrix();
        const Input targets{shape, without_gradient(target)};
        return {{"contiguous", {{shape, input}, targets}}, {"transposed", {transposed(shape, input), targets}}};
    };
}

/// Logits, labels and class weights.
std::vector<Case> with_labels(const Scale& scale) {
    const auto inputs = [](const Input& logits) -> std::vector<Input> {
        Extents labels = logits.shape;
        labels.erase(labels.begin() + 1);
        return {logits, {labels, indices_below(logits.shape[1])}, {{logits.shape[1]}, without_gradient(above_zero)}};
    };
    return {{"contiguous", inputs({scale.matrix()})},
            {"transposed", inputs(transposed(scale.matrix()))},
            {"few classes", inputs({scale.rows_of(5)})},
            {"middle axis", inputs({scale.cube()})}};
}

std::vector<Case> pairs_of_vectors(const Scale& scale) {
    const Extents shape = scale.matrix();
    return {{"last axis", {{shape}, {shape}}, 1},
            {"first axis", {{shape}, {shape}}, 0},
            {"broadcast", {{shape}, {{1, shape[1]}}}, 1}};
}

} // namespace

int main() {
    serve({
        {"mse_loss", with_target(), OP(mse_loss(a, b))},
        {"l1_loss", with_target(), OP(l1_loss(a, b))},
        {"huber_loss", with_target(), OP(huber_loss(a, b))},
        {"binary_cross_entropy", with_target(probability, probability), OP(binary_cross_entropy(a, b))},
        {"binary_cross_entropy_with_logits", with_target(any_sign, probability),
         OP(binary_cross_entropy_with_logits(a, b))},
        {"kl_div", with_target(any_sign, probability), OP(kl_div(a, b))},
        {"cosine_similarity", pairs_of_vectors, OP(cosine_similarity(a, b, axis))},
        {"nll_loss", with_labels, OP(EITHER(nll_loss(a, b), nll_loss_nd(a, b)))},
        {"cross_entropy", with_labels, OP(EITHER(cross_entropy(a, b), cross_entropy_loss(a, b)))},
        {"cross_entropy with smoothing", with_labels,
         OP(EITHER(cross_entropy(a, b, {.weight = c, .label_smoothing = 0.1}),
                   cross_entropy_loss(a, b, c, at::Reduction::Mean, -100, 0.1)))},
        {"cross_entropy of probabilities", with_target(any_sign, probability),
         OP(EITHER(cross_entropy(a, b), cross_entropy_loss(a, b)))},
    });
}
