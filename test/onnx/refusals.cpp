// What needs no ONNX Runtime: errors, names, and that exporting changes nothing.
#include "../io/files.hpp"

#include <reel/graph/control.hpp>
#include <reel/io/onnx.hpp>
#include <reel/nn/dense.hpp>
#include <reel/nn/dropout.hpp>
#include <reel/nn/norms.hpp>
#include <reel/nn/sequential.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/compare.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/math.hpp>
#include <reel/ops/random.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/optim/sgd.hpp>

#include <catch2/matchers/catch_matchers_predicate.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cmath>
#include <functional>

using namespace reel;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::Predicate;

namespace {

using Function = std::function<Tensor(const Tensor&)>;

/// The file, or the error, which must have left no file.
std::string exported(const Function& f, const io::OnnxOptions& options = {}, const Tensor& x = ones({4, 3})) {
    const TemporaryFolder folder;
    try {
        io::export_onnx(folder / "model.onnx", options, f, x);
    } catch (const Error& error) {
        CHECK(folder.file_count() == 0);
        return error.what();
    }
    return read_file(folder / "model.onnx");
}

auto refuses(const std::string& text) {
    return Predicate<std::string>(
        [=](const std::string& said) { return said.starts_with("export_onnx: ") && said.find(text) != said.npos; },
        "is an error with " + text);
}

auto is_model() {
    return Predicate<std::string>([](const std::string& bytes) { return bytes.substr(4, 4) == "reel"; }, "is a model");
}

Tensor doubled(const Tensor& x) { return 2 * x; }

} // namespace

TEST_CASE("an op that ONNX lacks is named, unless nothing needs it") {
    const auto inverse = [](const Tensor& x) {
        const NameScope scope("head");
        return erfinv(x);
    };
    CHECK_THAT(exported(inverse), refuses("\"head/erfinv\" cannot be exported"));
    CHECK_THAT(exported([&](const Tensor& x) { return inverse(x), x; }), is_model());
    const auto smooth = [](const Tensor& x) { return erf(x.to(f64)); };
    CHECK_THAT(exported(smooth), refuses("\"erf\"") && ContainsSubstring("narrow_f64"));
    CHECK_THAT(exported(smooth, {.narrow_f64 = true}), is_model());
}

TEST_CASE("training is not exported, and the attempt changes nothing") {
    const nn::BatchNorm1d norm(3);
    const nn::Dropout dropout(0.5);
    optim::SGD sgd(norm.parameters(), {.lr = 0.1});
    manual_seed(1);
    const Tensor next = rand(4);
    manual_seed(1);
    CHECK_THAT(exported(norm), refuses("changes a variable") && ContainsSubstring("call eval()"));
    CHECK_THAT(exported(dropout), refuses("draws random numbers") && ContainsSubstring("call eval()"));
    CHECK_THAT(exported([&](const Tensor& x) { return cond(sum(x) > 0, dropout, doubled, x); }),
               refuses("draws random"));
    CHECK_THAT(exported([&](const Tensor& x) { return sgd.step(), x; }), refuses("on each call"));
    CHECK_THAT(exported([&](const Tensor& x) { return norm.eval(), norm(x); }), is_model());
    CHECK(norm.is_training());
    CHECK(equal(norm.named_buffers()[0].second, zeros(3)));
    CHECK(equal(rand(4), next));
}

TEST_CASE("what no formula in the batch size gives needs a fixed batch") {
    const Tensor row_each = ones({4, 3});
    const Function functions[] = {
        [](const Tensor& x) { return stack(unbind(x)); },
        [](const Tensor& x) { return slice(x, 0, 0, x.size(0) / 2); },
        [](const Tensor& x) { return x * std::log(x.size(0)); },
        [](const Tensor& x) { return x.size(0) % 2 == 0 ? x : -x; },
        [](const Tensor& x) { return x.size(0) > 1 ? x : x.to(f64); },
        [&](const Tensor& x) { return x + row_each; },
    };
    for (const Function& f : functions) {
        CHECK_THAT(exported(f), refuses(".dynamic_batch = false"));
        CHECK_THAT(exported(f, {.dynamic_batch = false}), is_model());
    }
    CHECK_THAT(exported(functions[2]), refuses("\"mul\" depends on the batch size"));
}

TEST_CASE("bad options for ONNX are refused") {
    CHECK_THAT(exported(doubled, {.inputs = {"a", "b"}}), refuses("name 2 inputs"));
    CHECK_THAT(exported(doubled, {.inputs = {"a"}, .outputs = {"a"}}), refuses("a name of its own"));
    CHECK_THAT(exported(doubled, {.outputs = {""}}), refuses("a name of its own"));
    CHECK_THAT(exported(doubled, {.inputs = {"a\xff"}}), refuses("UTF-8"));
    CHECK_THAT(exported(doubled, {.batch_axes = {0, none}}), refuses("has 2 entries"));
    CHECK_THAT(exported(doubled, {.batch_axes = {2}}), refuses("axis 2 is out of range"));
    CHECK_THAT(exported(doubled, {}, ones({0, 3})), refuses("is empty"));
    CHECK_THAT(exported([](const Tensor&) { return Tensor(); }), refuses("gives no tensor"));
    CHECK_THROWS_WITH(io::export_onnx("/nowhere/model.onnx", doubled, ones(2)), refuses("cannot create a file"));
    const Tensor huge = expand(ones(1), int64_t{1} << 29);
    CHECK_THAT(exported([&](const Tensor& x) { return x + huge; }, {}, ones({})), refuses("less than 2 GiB"));
}

TEST_CASE("an ONNX model has the names of its trace and its variables") {
    const nn::Sequential net{nn::Dense(3, 2), nn::BatchNorm1d(2)};
    net.eval();
    const TemporaryFolder folder;
    io::export_onnx(folder / "module", net, ones({1, 3}));
    CHECK_THAT(read_file(folder / "module"), ContainsSubstring("0.weight") && ContainsSubstring("1.running_var"));

    const auto traced = trace([&](const Tensor& x) { return net(x); }, {.inputs = {"größe"}, .outputs = {"scores"}});
    io::export_onnx(folder / "traced", traced, ones({4, 3}));
    CHECK(traced.trace_count() == 0);
    io::export_onnx(folder / "graph", traced.graph(ones({4, 3})));
    for (const char* name : {"traced", "graph"})
        CHECK_THAT(read_file(folder / name),
                   ContainsSubstring("größe") && ContainsSubstring("scores") && ContainsSubstring("0/weight"));
    CHECK_THAT(read_file(folder / "traced"), ContainsSubstring("batch"));
}
