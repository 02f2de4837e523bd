#include <reel/core/apply.hpp>
#include <reel/core/creation.hpp>
#include <reel/nn/activations.hpp>
#include <reel/nn/convolution.hpp>
#include <reel/nn/embedding.hpp>
#include <reel/nn/module_list.hpp>
#include <reel/nn/pooling.hpp>
#include <reel/nn/recurrent.hpp>
#include <reel/nn/sequential.hpp>
#include <reel/nn/shapes.hpp>
#include <reel/nn/transformer.hpp>

#include <catch2/catch_test_macros.hpp>

using namespace reel;

namespace {

using Paths = std::vector<std::string>;
Paths seen;

/// The scopes in which `f` runs ops, with each run of one scope given once.
Paths paths_of(const std::function<void()>& f) {
    static constexpr detail::Watcher noting{[](const char*, detail::LeanSpan<const Tensor* const>, const Tensor&) {
                                                const std::string path = detail::scope_path();
                                                if (seen.empty() || seen.back() != path) seen.push_back(path);
                                            },
                                            nullptr};
    const detail::Setting<const detail::Watcher*> watching(detail::watcher, &noting);
    seen.clear();
    f();
    return seen;
}

struct Block : nn::Module {
    nn::Dense fc1 = add("fc1", nn::Dense(2, 2));
    Tensor operator()(const Tensor& x) const { return tanh(fc1(x)); }
};

struct ScopedBlock : nn::Module {
    nn::Dense fc1 = add("fc1", nn::Dense(2, 2));
    Tensor operator()(const Tensor& x) const {
        const auto scope = name_scope();
        return tanh(fc1(x));
    }
};

template <class Part>
struct Holder : nn::Module {
    Part part;
    explicit Holder(const Part& given = Part(), const std::string& name = "block") : part(add(name, given)) {}
    Tensor operator()(const Tensor& x) const { return part(x); }
};

template <class Layer, class... Inputs>
Paths paths_in(const Layer& layer, const Inputs&... inputs) {
    const Holder holder(layer, "it");
    return paths_of([&] { holder.part(inputs...); });
}

} // namespace

TEST_CASE("a layer is named by its registered path") {
    const Tensor x = ones({1, 2});
    const Block alone;
    CHECK(paths_of([&] { alone(x); }) == Paths{"fc1", ""});
    CHECK(paths_in(Holder<Block>(), x) == Paths{"it/block/fc1", ""});
    CHECK(paths_in(Holder<ScopedBlock>(), x) == Paths{"it/block/fc1", "it/block"});
    CHECK(detail::scope_path().empty());
}

TEST_CASE("containers name their modules and functions, once") {
    const Tensor x = ones({1, 2});
    const nn::Sequential model{Block(), ScopedBlock(), [](const Tensor& y) { return relu(y); },
                               nn::Sequential{nn::Tanh(), nn::Tanh()}};
    CHECK(paths_of([&] { model(x); }) == Paths{"0/fc1", "0", "1/fc1", "1", "2", "3/0", "3/1"});
    const nn::ModuleList<> mixed{nn::Tanh(), Block()};
    CHECK(paths_of([&] { mixed[1](mixed[0](x)); }) == Paths{"0", "1/fc1", "1"});
}

TEST_CASE("a scope that is named by hand is not repeated") {
    const Tensor x = ones({1, 2});
    const Holder<Block> net;
    const auto under = [&](const char* name) {
        const NameScope scope(name);
        return paths_of([&] { net(x); }).at(0);
    };
    CHECK(under("train") == "train/block/fc1");
    CHECK(under("block") == "block/fc1");
    CHECK(under("train/block/fc1") == "train/block/fc1");
    CHECK(under("block/inner") == "block/inner/fc1");
    CHECK(under("blocks") == "blocks/block/fc1");
}

TEST_CASE("a shared module is named after the place that it is called from") {
    const Tensor x = ones({1, 2});
    struct Twice : nn::Module {
        ScopedBlock a = add("a", ScopedBlock()), b = add("b", a);
    } const twice;
    CHECK(paths_of([&] { twice.b(twice.a(x)); }) == Paths{"a/fc1", "a", "b/fc1", "b"});

    const Holder<Block> inner;
    auto first = std::make_unique<Holder<Holder<Block>>>(inner, "first");
    const Holder second(inner, "second");
    const nn::Sequential around{second, nn::Identity()};
    CHECK(paths_of([&] { around(x); }).at(0) == "0/second/block/fc1");
    CHECK(paths_of([&] { inner(x); }).at(0) == "first/block/fc1");
    first.reset();
    CHECK(paths_of([&] { inner(x); }).at(0) == "0/second/block/fc1");
}

TEST_CASE("a module that is called inside its sibling does not repeat their parents") {
    struct Pair : nn::Module {
        nn::Tanh shared = add("shared", nn::Tanh());
        nn::Sequential body = add("body", nn::Sequential{[f = shared](const Tensor& y) { return f(y); }});
        Tensor operator()(const Tensor& x) const { return body(x); }
    };
    CHECK(paths_in(Pair(), ones(2)) == Paths{"it/body/0/shared"});
}

TEST_CASE("every kind of layer opens its scope, and closes it after an error") {
    const Paths own{"it"};
    const Tensor rows = ones({3, 2, 4}), images = ones({2, 2, 4, 4});
    CHECK(paths_in(nn::Conv2d(2, 2, 3), images) == own);
    CHECK(paths_in(nn::BatchNorm2d(2), images) == own);
    CHECK(paths_in(nn::MaxPool2d(2), images) == own);
    CHECK(paths_in(nn::LayerNorm(4), rows) == own);
    CHECK(paths_in(nn::Dropout(), rows) == own);
    CHECK(paths_in(nn::Embedding(3, 2), arange(2)) == own);
    CHECK(paths_in(nn::LSTM(4, 2), rows) == own);
    CHECK(paths_in(nn::GRUCell(4, 2), ones({2, 4})) == own);
    CHECK(paths_in(nn::MultiheadAttention(4, 2), rows) == Paths{"it", "it/out_proj"});
    CHECK(paths_in(nn::TransformerEncoderLayer(4, 2, {.dim_feedforward = 4}), rows).back() == "it/norm2");
    CHECK_THROWS_AS(paths_in(nn::Sequential{nn::Dense(3, 3)}, rows), Error);
    CHECK(detail::scope_path().empty());
}
