#include "../support/matchers.hpp"

namespace reel::testing {

TEST_CASE("a mean weighs batches by their size") {
    metrics::Mean of_means, of_values;
    CHECK(std::isnan(of_means.value()));
    for (const Tensor losses : data::from_tensor_slices(tensor({1.F, 1.F, 1.F, 1.F, 6.F})).batch(4)) {
        of_means.update(mean(Variable(losses)), losses.size(0));
        of_values.update(losses);
    }
    of_means.update(mean(zeros(0)), 0);
    CHECK(of_means.value() == 2);
    CHECK(of_values.value() == 2);
    CHECK_ERROR(of_means.update(tensor(1.F)), "Mean", "batch_size");
    CHECK_ERROR(of_means.update(ones(2), 2), "Mean", "[2]");

    of_means.reset();
    of_means.update(tensor(0x1p24F), 1);
    of_means.update(tensor(true), 1);
    CHECK(of_means.value() == 0x1p23 + 0.5);
}

TEST_CASE("accuracy counts samples, breaks ties by class and skips ignored labels") {
    const Tensor scores = tensor({1.F, 3.F, 2.F, 5.F, 5.F, 5.F, 0.F, 1.F, 2.F, 9.F, 0.F, 0.F}, {4, 3});
    const Tensor labels = tensor({1, 1, 0, -100});
    for (const int64_t k : {1, 2, 3}) {
        metrics::Accuracy in_batches(k), as_positions(k);
        for (const auto& [x, y] : data::from_tensor_slices(scores, labels).batch(3)) in_batches.update(x, y);
        in_batches.update(zeros({0, 3}), zeros(0, i64));
        as_positions.update(unsqueeze(transpose(scores, 0, 1), 0), unsqueeze(labels.to(i32), 0));
        CHECK(in_batches.value() == k / 3.);
        CHECK(as_positions.value() == k / 3.);
    }
}

TEST_CASE("a confusion matrix has a row for each label") {
    metrics::ConfusionMatrix matrix(2);
    CHECK_THAT(matrix.value(), equals(zeros({2, 2}, i64)));
    matrix.update(tensor({0.F, 1.F, 0.F, 1.F, 1.F, 0.F}, {3, 2}), tensor({0, 1, -100}));
    matrix.update(tensor({true, true}), tensor({0, 0}, u8));
    CHECK_THAT(matrix.value(), equals(tensor({0, 3, 0, 1}, {2, 2})));
}

TEST_CASE("metrics refuse what is no class") {
    metrics::Accuracy accuracy;
    CHECK_ERROR(accuracy.update(ones({2, 3}), zeros({2, 1}, i64)), "Accuracy", "[2, 3]", "[2, 1]");
    CHECK_ERROR(accuracy.update(ones({2, 1}), zeros(2, i64)), "Accuracy", "two classes");
    CHECK_ERROR(accuracy.update(ones({2, 3}), zeros(2)), "Accuracy", "integers");
    CHECK_ERROR(metrics::Accuracy(4).update(ones({2, 3}), zeros(2, i64)), "Accuracy", "k is 4");
    accuracy.update(ones({3, 3}), tensor({3, -1, 0}));
    CHECK_ERROR(accuracy.value(), "Accuracy", "2 of the samples");
    accuracy.reset();
    CHECK(std::isnan(accuracy.value()));

    metrics::ConfusionMatrix matrix(2);
    CHECK_ERROR(matrix.update(ones({1, 3}), tensor({0})), "ConfusionMatrix", "2 classes", "[1, 3]");
    matrix.update(tensor({2}), tensor({0}));
    CHECK_ERROR(matrix.value(), "ConfusionMatrix", "1 of the samples");
}

} // namespace reel::testing
