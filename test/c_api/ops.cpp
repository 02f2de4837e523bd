#include "support.hpp"

namespace reel::testing {
namespace {

struct Ops : FromC {
    int placeholders = 0;

    /// The op by name, on placeholders, gives what C++ gave as its last result.
    void check(const char* name, const std::vector<Tensor>& inputs, const char* attributes, const Tensor& expected) {
        INFO(name << ' ' << attributes);
        Values values;
        std::vector<Tensor> fed;
        for (const Tensor& x : inputs) {
            values.push_back(x.defined() ? placeholder(std::to_string(placeholders++), x.shape(), x.dtype())
                                         : REEL_NONE);
            if (x.defined()) fed.push_back(x);
        }
        const reel_value first = op(name, values, attributes);
        const reel_value last = reel_result(builder, first, reel_result_count(builder, first, status) - 1, status);
        CHECK_THAT(run(graph({}, {last}), fed), near(expected, 1e-5));
    }
};

} // namespace

#define SAME(name, attributes, inputs, ...) check(#name, inputs, attributes, reel::name(__VA_ARGS__))
#define OF(...) std::vector<Tensor>({__VA_ARGS__})

TEST_CASE_METHOD(Ops, "ops by name have the defaults of their fronts") {
    manual_seed(0);
    const Tensor x = randn({4, 4}) * 15, p = rand({4, 4}), image = randn({1, 2, 5, 5}), w = randn({2, 2, 2, 2});
    const Tensor labels = tensor({0, 3, -100, 1}), row = rand({4}), heads = randn({1, 2, 3, 4});
    // clang-format off
#define OF_X(name) SAME(name, "", OF(x), x)
    OF_X(leaky_relu); OF_X(hardtanh); OF_X(gelu); OF_X(elu); OF_X(softplus); OF_X(glu); OF_X(sum); OF_X(var); OF_X(std);
    OF_X(norm); OF_X(normalize); OF_X(argsort); OF_X(flatten); OF_X(tril); OF_X(triu); OF_X(diag); OF_X(diagonal);
    OF_X(diag_embed); OF_X(nan_to_num); OF_X(ones_like); OF_X(squeeze);
#define OF_TWO(name, a, b) SAME(name, "", OF(a, b), a, b)
    OF_TWO(isclose, x, p); OF_TWO(cosine_similarity, x, p); OF_TWO(huber_loss, x, p); OF_TWO(smooth_l1_loss, x, p);
    OF_TWO(kl_div, x, p); OF_TWO(mse_loss, x, p); OF_TWO(cross_entropy, x, labels); OF_TWO(nll_loss, x, labels);
    OF_TWO(conv2d, image, w); OF_TWO(conv_transpose2d, image, w); OF_TWO(linear, x, p);
    // clang-format on
    SAME(max_pool2d, "kernel_size=2", OF(image), image, 2);
    SAME(avg_pool2d, "kernel_size=2, padding=1", OF(image), image, 2, {.padding = 1});
    SAME(layer_norm, "normalized_shape=4", OF(p), p, 4);
    SAME(rms_norm, "normalized_shape=4", OF(p), p, 4);
    SAME(batch_norm, "", OF(x, row, row), x, row, row);
    SAME(scaled_dot_product_attention, "", OF(heads, heads, heads), heads, heads, heads);
    SAME(slice, "axis=1, start=1", OF(x), x, 1, 1);
    SAME(logspace, "start=0, end=2, steps=3", {}, 0, 2, 3);
    SAME(eye, "rows=2", {}, 2);
}

TEST_CASE_METHOD(Ops, "attributes of every kind reach their places") {
    manual_seed(0);
    const Tensor x = randn({4, 4}), image = randn({1, 2, 5, 5}), w = randn({2, 1, 3, 3}), row = rand({4});
    const Tensor labels = tensor({0, 3, 2, 1}), steps = randn({2, 3, 4}), gates = randn({16, 4});
    SAME(mean, " keepdim = true,axes=[ 0,-1 ], ", OF(image), image, {0, -1}, true);
    SAME(var, "axes=1, correction=0", OF(x), x, 1, {.correction = 0});
    SAME(gelu, "approximate='tanh'", OF(x), x, Approximate::tanh);
    SAME(einsum, "equation=\"ij,kj->ik\"", OF(x, gates), "ij,kj->ik", x, gates);
    SAME(cat, "axis=-1", OF(x, x, x), {x, x, x}, -1);
    SAME(full, "shape=[], value=9007199254740993", {}, {}, 9007199254740993);
    SAME(arange, "stop=2.5, step=0.5, dtype=f64", {}, 0, 2.5, 0.5, f64);
    SAME(pad, "amounts=[1, 0], value=-inf", OF(x), x, {1, 0}, {.value = -INFINITY});
    SAME(pad, "amounts=[1, 2], mode=reflect", OF(x), x, {1, 2}, {.mode = PadMode::reflect});
    SAME(conv2d, "padding=same, dilation=2, groups=2", OF(image, w), image, w, {},
         {.padding = "same", .dilation = 2, .groups = 2});
    SAME(conv_transpose2d, "stride=[2, 3], padding=2, output_padding=1", OF(image, w), image, w, {},
         {.stride = {2, 3}, .padding = 2, .output_padding = 1});
    SAME(interpolate, "scale_factor=[2, 1.5], mode=bilinear", OF(image), image,
         {.scale_factor = {2, 1.5}, .mode = InterpolateMode::bilinear});
    SAME(layer_norm, "normalized_shape=4, eps=1e-1", OF(x, Tensor(), row), x, 4, {}, row, 0.1);
    SAME(cross_entropy, "reduction=none, ignore_index=2, label_smoothing=0.25", OF(x, labels, row), x, labels,
         {.ignore_index = 2, .reduction = Reduction::none, .weight = row, .label_smoothing = 0.25});
    check("topk", {x}, "k=2, largest=false", topk(x, 2, -1, false).indices);
    check("split", {x}, "sizes=[1, 3], axis=1", slice(x, 1, 1));
    check("lstm", {steps, {}, {}, {}, gates, gates}, "bias=false, batch_first=true",
          lstm(steps, {}, {gates, gates}, {.bias = false, .batch_first = true}).state.c);
}

TEST_CASE_METHOD(Ops, "numbers take the precision that they meet, and draws are new on each run") {
    const reel_value scaled = op("mul", {placeholder("x"), reel_add_real(builder, 0.5, status)});
    CHECK_THAT(run(graph({}, {scaled}), {tensor(3.F)}), equals(tensor(1.5F)));

    reel_manual_seed(3, status);
    reel_graph* const draw = graph({}, {op("randn", {}, "shape=3")});
    const Tensor first = run(draw, {}), second = run(draw, {});
    manual_seed(3);
    CHECK_THAT(first, equals(randn({3})));
    CHECK_THAT(second, equals(randn({3})));
}

TEST_CASE_METHOD(Ops, "a wrong call of an op says what is right") {
    const reel_value x = placeholder("x", {2, 2});
    CHECK_REFUSED(op("MatMul", {x, x}), "the nearest is matmul(a, b)");
    CHECK_REFUSED(op("logsoftmax", {x}), "the nearest is log_softmax");
    CHECK_REFUSED(op("softmax", {x}), "the attribute axis is missing; the op is softmax(x, axis)");
    CHECK_REFUSED(op("softmax", {x}, "dim=1"), "has no attribute \"dim\"");
    CHECK_REFUSED(op("softmax", {x}, "1"), "name=value");
    CHECK_REFUSED(op("softmax", {x}, "axis=0, axis=1"), "twice");
    CHECK_REFUSED(op("softmax", {x, x}, "axis=0"), "at most 1 inputs");
    CHECK_REFUSED(op("softmax", {REEL_NONE}, "axis=0"), "the input x is missing");
    CHECK_REFUSED(op("softmax", {x}, "axis=2"), "out of range");
    for (const char* text : {"axes=", "axes=1.5", "axes=[0", "axes=[0,,1]", "axes='", "axes=99999999999999999999"})
        CHECK_REFUSED(op("sum", {x}, text), "axes must be made of integers");
    CHECK_REFUSED(op("to", {x}, "dtype=float"), "one of boolean, u8");
    CHECK_REFUSED(op("floor_divide", {integer(1), integer(0)}), "zero");
    CHECK_REFUSED(op("cat", {x, REEL_NONE}), "undefined");
}

TEST_CASE_METHOD(Ops, "every signature fits its front") {
    const reel_value x = placeholder("x", {2, 2});
    size_t count = 0;
    for (; const char* listed = reel_op_signature(count); ++count) {
        const std::string signature = listed, name = signature.substr(0, signature.find('('));
        // Gives whatever is missing, until only the op's own rules are left to object.
        Values inputs;
        std::string attributes, message;
        for (;; reel_status_clear(status)) {
            op(name.c_str(), inputs, attributes.c_str());
            message = reel_status_message(status);
            const size_t end = message.find(" is missing; the op is"), start = message.rfind(' ', end - 1) + 1;
            if (end == std::string::npos) break;
            const std::string missing = message.substr(start, end - start);
            if (message.find("the input") != std::string::npos)
                inputs.push_back(x);
            else
                attributes += missing + (missing == "dtype" ? "=f64," : "=1,");
        }
        INFO(signature << ": " << message);
        CHECK(reel_status_code(status) <= REEL_INVALID_ARGUMENT);
        CHECK(message.find("the op is") == std::string::npos);
        reel_status_clear(status);
    }
    CHECK(count > 200);
}

} // namespace reel::testing
