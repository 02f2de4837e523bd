// Convolutions, norms and recurrences of random sizes, with the ops around them that a trace folds into their kernels.
#include "../support/matchers.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <functional>
#include <limits>

namespace reel::testing {
namespace {

using Catch::Generators::range;

/// Makes variables, and compares a function of them and all its gradients, traced and eager.
class Trial {
public:
    explicit Trial(int seed) : random(seed), dtype(seed % 4 == 3 ? f64 : f32), threads_(random.integer(1, 3)) {
        manual_seed(seed);
    }

    Variable variable(const Tensor& value) { return variables_.emplace_back(value.to(dtype)); }
    Variable variable(const Shape& shape) { return variable(randn(shape) / std::sqrt(shape.back())); }

    /// Channels-last or not, and sometimes with a value that spoils what it meets.
    Variable images(const Shape& shape) {
        Tensor x = random.one_in(3) ? randn(shape) : movedim(randn({shape[0], shape[2], shape[3], shape[1]}), 3, 1);
        constexpr double spoilers[] = {std::numeric_limits<double>::quiet_NaN(),
                                       std::numeric_limits<double>::infinity(), 1e6};
        if (random.one_in(3)) x.set({0, 0, shape[2] / 2, shape[3] / 2}, random.pick(spoilers));
        return variable(x);
    }

    void check(const std::function<Tensor(const Tensor&)>& f, const Tensor& input = tensor(1.F)) {
        const Tensor probe = randn(f(input).shape()).to(dtype);
        const auto with_gradients = [&](const Tensor& x) {
            const Tensor y = f(x);
            std::vector<Tensor> results = grad(sum(y * probe), {variables_.begin(), variables_.end()});
            results.push_back(y.detach());
            return results;
        };
        const std::vector<Tensor> eager = with_gradients(input), traced = trace(with_gradients)(input);
        // Differentiated from outside, the two passes are graphs of their own.
        const std::vector<Tensor> apart = grad(sum(trace(f)(input) * probe), {variables_.begin(), variables_.end()});
        for (size_t i = 0; i < eager.size(); ++i) {
            CAPTURE(i);
            const Holds expected = near(eager[i], dtype == f32 ? 1e-4 : 1e-11);
            CHECK_THAT(traced[i], expected);
            if (i < apart.size()) CHECK_THAT(apart[i], expected);
        }
    }

    Random random;
    const DType dtype;

private:
    Threads threads_;
    std::vector<Variable> variables_;
};

} // namespace

TEST_CASE("traced convolutions with activations and residual sums are the eager ones") {
    const int seed = GENERATE(range(0, 80));
    CAPTURE(seed);
    Trial trial(seed);
    Random& random = trial.random;
    const bool depthwise = random.one_in(6);
    const int64_t groups = depthwise ? random.integer(2, 20) : random.one_in(5) ? 2 : 1;
    const auto channels = [&] {
        return groups * (depthwise ? 1 : random.one_in(3) ? random.integer(1, 7) : random.integer(8, 80));
    };
    const int64_t inputs = channels(), middle = channels(), side = 2 * random.integer(0, 2) + 1;
    const int64_t stride = random.one_in(4) ? 2 : 1, batch = random.integer(1, 5);
    const Variable x = trial.images({batch, inputs, random.integer(1, 18), random.integer(1, 18)});
    const Variable first = trial.variable({middle, inputs / groups, side, side}), bias = trial.variable(Shape(middle));
    const Variable second = trial.variable({middle, middle / groups, 3, 3});
    trial.check([&](const Tensor&) {
        const Tensor y = relu(conv2d(x, first, bias, {.stride = stride, .padding = side / 2, .groups = groups}));
        return tanh(conv2d(y, second, {}, {.padding = 1, .groups = groups}) + y);
    });
}

TEST_CASE("a traced convolution of images that outgrow the caches is the eager one") {
    Trial trial(GENERATE(80, 81));
    const Variable x = trial.images({9, 16, 33, 30});
    const Variable first = trial.variable({16, 16, 3, 3}), second = trial.variable({16, 16, 3, 3});
    trial.check([&](const Tensor&) {
        return conv2d(relu(conv2d(x, first, {}, {.padding = 1}) + x), second, {}, {.stride = 2});
    });
}

TEST_CASE("traced convolutions that halve, mix and double their images are the eager ones") {
    Trial trial(GENERATE(range(82, 90)));
    const int64_t wide = trial.random.integer(32, 70), few = trial.random.integer(1, 3);
    const Variable x = trial.images({4, 32, trial.random.integer(28, 33), trial.random.integer(28, 33)});
    const Variable down = trial.variable({wide, 32, 4, 4}), mix = trial.variable({wide, wide, 1, 1});
    const Variable up = trial.variable({wide, 32, 4, 4}), last = trial.variable({32, few, 4, 4});
    const Variable bias = trial.variable(Shape(32)), last_bias = trial.variable(Shape(few));
    trial.check([&](const Tensor&) {
        const Tensor y = relu(conv2d(x, down / 8, {}, {.stride = 2, .padding = 1}));
        const Tensor z =
            tanh(conv_transpose2d(relu(conv2d(y, mix / 8)) + y, up / 8, bias, {.stride = 2, .padding = 1}));
        return sigmoid(conv_transpose2d(z, last / 8, last_bias, {.stride = 2, .padding = 1}));
    });
}

TEST_CASE("traced pooling behind a convolution of few channels is the eager one") {
    const int seed = GENERATE(range(100, 190));
    CAPTURE(seed);
    Trial trial(seed);
    Random& random = trial.random;
    const int64_t inputs = random.one_in(2) ? 1 : random.integer(2, 7), outputs = random.size(16);
    const auto sometimes = [&](int64_t rare) { return random.one_in(4) ? rare : 1; };
    const Variable x = trial.images({random.integer(1, 9), inputs, random.integer(22, 30), 4 * random.integer(4, 7)});
    const Variable weight = trial.variable({outputs, inputs, random.integer(1, 8), random.integer(3, 7)});
    const Variable bias = trial.variable(Shape(outputs));
    const ConvOptions how{
        .stride = {sometimes(2), sometimes(2)}, .padding = random.integer(0, 2), .dilation = {sometimes(2), 1}};
    const int64_t side = random.integer(2, 4);
    const MaxPoolOptions pooling{.stride = random.one_in(4) ? side - 1 : side, .padding = random.integer(0, 1)};
    const bool rectifies_first = !random.one_in(4), shared = random.one_in(8);
    trial.check([&](const Tensor&) {
        const Tensor z = conv2d(x, weight, bias, how), y = rectifies_first ? relu(z) : z;
        return shared ? max_pool2d(y, side, pooling) + mean(y) : relu(max_pool2d(y, side, pooling));
    });
}

TEST_CASE("traced norms with activations and residual sums are the eager ones") {
    const int seed = GENERATE(range(200, 260));
    CAPTURE(seed);
    Trial trial(seed);
    Random& random = trial.random;
    const int64_t channels = 2 * random.size(40), width = random.size(40);
    const Variable x = trial.images({random.integer(2, 6), channels, random.size(30), width});
    const bool affine = !random.one_in(4);
    const Shape each(seed % 3 == 2 ? width : channels);
    const Tensor weight = affine ? Tensor(trial.variable(each)) : Tensor(),
                 bias = affine ? Tensor(trial.variable(each)) : Tensor();
    trial.check([&](const Tensor&) {
        const Tensor y = tanh(x) + x, none;
        return relu(y + (seed % 3 == 0   ? batch_norm(y, none, none, weight, bias, {.training = true})
                         : seed % 3 == 1 ? group_norm(y, 2, weight, bias)
                                         : layer_norm(y, width, weight, bias)));
    });
}

TEST_CASE("a traced recurrence behind an embedding is the eager one") {
    const int seed = GENERATE(range(300, 380));
    CAPTURE(seed);
    Trial trial(seed);
    Random& random = trial.random;
    const int64_t count = random.integer(2, 30), width = random.size(40), hidden = random.size(40);
    const bool is_lstm = !random.one_in(3), tied = random.one_in(4), shared = random.one_in(5);
    const RecurrentOptions options{.batch_first = random.one_in(2), .bidirectional = random.one_in(3)};
    // The last row is never picked, so what it holds does not matter. Equal rows still have gradients of their own.
    Tensor rows = random.one_in(4) ? ones({count, width}) : randn({count, width});
    rows.set({count - 1}, std::numeric_limits<double>::quiet_NaN());
    const Tensor table = random.one_in(6) ? rows.to(trial.dtype) : Tensor(trial.variable(rows));
    std::vector<Tensor> weights;
    const int64_t gates = (is_lstm ? 4 : 3) * hidden;
    for (int direction = 0; direction <= int{options.bidirectional}; ++direction)
        for (const Shape& shape : {Shape(gates, width), Shape(gates, hidden), Shape(gates), Shape(gates)})
            weights.push_back(trial.variable(shape));
    const EmbeddingOptions padding = random.one_in(4) ? EmbeddingOptions{.padding_idx = 0} : EmbeddingOptions{};
    const auto model = [&](const Tensor& tokens) {
        const Tensor x = embedding(tokens, table, padding);
        Tensor y = is_lstm ? lstm(x, {}, weights, options).output : gru(x, {}, weights, options).output;
        if (tied) y = y * mean(narrow(table, 0, 0, count - 1));
        return shared ? y + mean(x, -1, true) : y;
    };
    trial.check(model, randint(count - 1, {random.size(30), random.size(20)}));
}

TEST_CASE("a traced recurrence refuses a token that its embedding lacks") {
    const nn::Embedding embed(5, 4);
    const nn::LSTM layer(4, 3);
    const auto model = trace([&](const Tensor& tokens) { return layer(embed(tokens)).output; });
    for (const int token : {5, -1}) CHECK_ERROR(model(full({8, 3}, token, i64)), "embedding", "out of range");
}

} // namespace reel::testing
