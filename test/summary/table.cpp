// The counts of multiply-adds are half of those of PyTorch's FlopCounterMode, with its plain attention and LSTM.
#include <reel/graph/trace.hpp>
#include <reel/nn/activations.hpp>
#include <reel/nn/convolution.hpp>
#include <reel/nn/embedding.hpp>
#include <reel/nn/module_list.hpp>
#include <reel/nn/recurrent.hpp>
#include <reel/nn/sequential.hpp>
#include <reel/nn/shapes.hpp>
#include <reel/nn/transformer.hpp>
#include <reel/ops/einsum.hpp>
#include <reel/ops/random.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/summary/table.hpp>

#include <catch2/catch_test_macros.hpp>

using namespace reel;
using summary::table;
using Shapes = std::vector<Shape>;

namespace {

struct Bilinear : nn::Module {
    Variable weight = add("weight", Variable(ones({5, 3, 4})));
    Tensor operator()(const Tensor& a, const Tensor& b) const {
        return einsum("bok,bk->bo", {einsum("bi,oik->bok", {a, weight}), b});
    }
};

struct Head : nn::Module {
    nn::Dense fc = add("fc", nn::Dense(5, 5));
    Tensor operator()(const Tensor& x) const {
        const auto scope = name_scope();
        return sum(fc(fc(x)), 1);
    }
};

struct TwoTowers : nn::Module {
    Bilinear mix = add("mix", Bilinear());
    Head head = add("head", Head());
    nn::Dense unused = add("unused", nn::Dense(1, 1));
    std::pair<Tensor, Tensor> operator()(const Tensor& a, const Tensor& b) const { return {head(mix(a, b)), a}; }
    Tensor only_head(const Tensor& x) const { return head(x); }
};

struct Restless : nn::Module {
    Variable drift = add("drift", Variable(zeros({})));
    nn::Buffer calls = add("calls", nn::Buffer(zeros({}, i64)));
    Generator own{1};
    Tensor operator()(const Tensor& x) {
        drift.assign(drift.value() + 1);
        drift.zero_grad();
        calls.assign(calls.value() + 1);
        return x + randn({}) + randn({}, f32, own);
    }
};

} // namespace

TEST_CASE("the table of a Sequential") {
    const nn::Sequential model{nn::Conv2d(4, 6, 3, {.stride = 2, .padding = 1, .groups = 2}), nn::BatchNorm2d(6),
                               [](const Tensor& x) { return x; }, nn::Sequential{nn::Flatten(), nn::Dense(96, 1000)}};
    model.parameters()[0].freeze();
    const summary::Table found = table(model, zeros({2, 4, 8, 8}));
    CHECK(detail::joined(found) == R"(Layer  Type         Output        Parameters  Multiply-adds
0      Conv2d       [2, 6, 4, 4]         114          3,456
1      BatchNorm2d  [2, 6, 4, 4]          12              0
2      function     [2, 6, 4, 4]           0              0
3      Sequential   [2, 1000]         97,000        192,000
  3/0  Flatten      [2, 96]                0              0
  3/1  Dense        [2, 1000]         97,000        192,000
Total  Sequential   [2, 1000]         97,126        195,456
97,018 trainable and 108 frozen parameters in 388.5 kB; buffers in 56 B
)");
    CHECK(found.to_depth(1).rows.size() == 5);
    CHECK(found.to_depth(-1).rows.size() == 1);
    CHECK_THROWS_AS(found["3.1"], Error);
}

TEST_CASE("the table of modules of one's own, with several inputs and results") {
    const TwoTowers model;
    const summary::Table found = table(model, ones({2, 3}), ones({2, 4}));
    CHECK(found[""].type == "TwoTowers");
    CHECK(found[""].outputs == Shapes{{2}, {2, 3}});
    CHECK(found["head"].outputs == Shapes{{2}});
    CHECK(found["head/fc"].calls == 2);
    CHECK(found["head"].multiply_adds == 100);
    // It opens no scope, so only the product with its weight is known to be its own.
    CHECK(found["mix"].outputs.empty());
    CHECK(found["mix"].multiply_adds == 120);
    CHECK(found.multiply_adds == 260);
    CHECK(found["unused"].calls == 0);
    CHECK(found.parameters == 92);
    CHECK(table(model, [&] { return model.only_head(ones({1, 5})); }).multiply_adds == 50);
    CHECK(table(model.head, ones({1, 5}))["fc"].outputs == Shapes{{1, 5}});
}

TEST_CASE("tied weights and shared layers count once, and their work each time") {
    const nn::Embedding embed(10, 4);
    const nn::Dense twice(4, 4);
    const summary::Table found = table(nn::Sequential{embed, twice, twice, nn::Dense(embed.weight)}, arange(3));
    CHECK(found.parameters == 60);
    CHECK(found.multiply_adds == 216);
    CHECK(found["0"].tied == 0);
    CHECK(found["3"].tied == 40);
    for (const char* path : {"1", "2"}) {
        CHECK(found[path].calls == 1);
        CHECK(found[path].multiply_adds == 48);
    }
}

TEST_CASE("a ModuleList's parts keep their types") {
    const nn::ModuleList<> list{nn::Dense(2, 3), nn::Tanh()};
    const summary::Table found = table(list, [&] { list[1](list[0](ones(2))); });
    CHECK(found["0"].type == "Dense");
    CHECK(found["1"].outputs == Shapes{{3}});
    CHECK(found["1"].calls == 1);
    CHECK(found[""].type == "ModuleList");
}

TEST_CASE("a table sees into a traced function, and is refused inside one") {
    const nn::Sequential model{nn::Dense(2, 3)};
    const auto traced = trace([&](const Tensor& y) { return model(y); });
    const Tensor x = ones({4, 2});
    CHECK(table(model, [&] { return traced(x); })["0"].multiply_adds == 24);
    CHECK(traced.trace_count() == 0);
    CHECK_THROWS_AS(trace([&] { static_cast<void>(table(model, x)); })(), Error);
}

TEST_CASE("the multiply-adds of recurrence, attention and transposed convolution") {
    const Tensor x = ones({5, 3, 8});
    const summary::Table lstm = table(nn::LSTM(8, 6, {.num_layers = 2, .bidirectional = true}), x);
    CHECK(lstm[""].outputs == Shapes{{5, 3, 12}, {4, 3, 6}, {4, 3, 6}});
    CHECK(lstm.multiply_adds == 23040);
    CHECK(table(nn::GRU(8, 6), x).multiply_adds == 3780);
    CHECK(table(nn::GRU(8, 6), x, Tensor(), tensor(std::vector<int64_t>{5, 2, 1})).multiply_adds == 2016);
    CHECK(table(nn::LSTMCell(8, 6), ones({3, 8})).multiply_adds == 1008);
    CHECK(table(nn::TransformerEncoderLayer(8, 2, {.dim_feedforward = 16}), x).multiply_adds == 8880);
    CHECK(table(nn::MultiheadAttention(8, 2, {.kdim = 4, .vdim = 6}), x, ones({7, 3, 4}), ones({7, 3, 6}))
              .multiply_adds == 5280);
    CHECK(table(nn::ConvTranspose2d(4, 6, 3, {.stride = 2, .groups = 2}), ones({2, 4, 5, 5})).multiply_adds == 5400);
    CHECK(table(nn::Conv1d(3, 2, 4), x).multiply_adds == 600);
}

TEST_CASE("a table changes nothing, even if the call fails") {
    const nn::BatchNorm1d norm(3), captured(3);
    const nn::Dropout resting;
    const Restless restless;
    const nn::Sequential model{norm, resting, [=](const Tensor& x) { return captured(x); }, restless, nn::Dense(3, 1)};
    resting.eval();
    restless.drift.set_grad(tensor(2.f));
    const Generator::State before = default_generator().state();

    CHECK(table(model, ones({1, 3})).multiply_adds == 3);
    CHECK(table(restless, ones(3))[""].outputs == Shapes{{3}});
    CHECK_THROWS_AS(table(model, ones({4, 3, 2})), Error);

    CHECK(default_generator().state() == before);
    CHECK(restless.own.state().draws == 0);
    CHECK((model.is_training() && norm.is_training() && captured.is_training() && !resting.is_training()));
    CHECK(norm.num_batches_tracked->item<int>() == 0);
    CHECK(captured.num_batches_tracked->item<int>() == 0);
    CHECK(restless.calls.item<int>() == 0);
    CHECK(restless.drift.item<float>() == 0);
    CHECK(restless.drift.grad().item<float>() == 2);
    CHECK(!norm.weight->has_grad());
    CHECK(model(ones({2, 3})).requires_grad());
}
