// Whole models, each run at batch sizes other than the one that it was exported with.
#include "../../benchmarks/workloads.hpp"
#include "cases.hpp"

#include <fstream>

namespace reel::testing {
namespace {

using In = const Tensors&;
using Function = std::function<Tensors(In)>;
using Inputs = std::function<Tensors(int64_t batch)>;

void write_case(const std::string& path, const Function& f, const Inputs& inputs, const io::OnnxOptions& options = {},
                std::initializer_list<int64_t> sizes = {1, 2, 3, 9, 10, 12, 75}) {
    Case exported(path);
    try {
        io::export_onnx(exported.model(), options, f, inputs(4));
    } catch (const Error& error) {
        throw Error(path + ": " + error.what());
    }
    for (const int64_t size : sizes) {
        const Tensors given = inputs(size);
        exported.add_run(given, f(given));
    }
    exported.write();
}

Inputs normal(const Shape& sample, DType dtype = f32) {
    return [=](int64_t batch) { return Tensors{randn(sample.inserted(0, batch)).to(dtype)}; };
}

Tensors labelled(int64_t batch) { return {randn({batch, 5}), randint(5, {batch})}; }

void write_control_flow(const std::string& start) {
    const auto stepped = trace("stepped", [](const Tensor& a, const Tensor& b, const Tensor& c) {
        return while_loop([&](const Tensor& x) { return x < b; }, [](const Tensor& x) { return x + 3; }, a) + c;
    });
    const auto int32 = [](int value) { return tensor(value).to(i32); };
    const auto host = trace([&](const Tensor& c) { return stepped(int32(2), int32(10), c); });
    Case loop(start + "loop"), bounds(start + "loop bounds");
    io::export_onnx(loop.model(), host.graph(int32(0)));
    loop.add_run({int32(3)}, {int32(14)});
    loop.write();
    io::export_onnx(bounds.model(), stepped, int32(0), int32(0), int32(0));
    bounds.add_run({int32(2), int32(10), int32(3)}, {int32(14)});
    bounds.add_run({int32(10), int32(2), int32(1)}, {int32(11)});
    bounds.add_run({int32(-5), int32(1000), int32(0)}, {int32(1000)});
    bounds.write();

    const nn::Dense layer(3, 3);
    const auto nested = [&](In in) {
        const Tensor& x = in[0];
        const auto pass = [&](const Tensor& i, const Tensor& y, const Tensor& total) {
            const auto halved = [&] {
                return while_loop([](const Tensor& z) { return max(abs(z)) > 0.3; },
                                  [](const Tensor& z) { return z / 2; }, y);
            };
            const Tensor next = cond(i % 2 == 0, [&] { return tanh(layer(y)) + mean(x); }, halved);
            return std::tuple{i + 1, next, total + next};
        };
        const auto [count, last, total] =
            while_loop([](const Tensor& i, const Tensor&, const Tensor&) { return i < 4; }, pass, 0, x, zeros_like(x));
        return Tensors{count, last, total, cond(sum(x, {}, true) > 0, [&] { return x; }, [&] { return ones_like(x); })};
    };
    write_case(start + "nested control flow", nested, normal(3));
}

void write_layers(const std::string& start) {
    const nn::Sequential images{nn::Conv2d(3, 4, 3, {.padding = "same"}),
                                nn::BatchNorm2d(4),
                                nn::GELU(),
                                nn::MaxPool2d(2),
                                nn::ConvTranspose2d(4, 4, 3, {.stride = 2}),
                                nn::GroupNorm(2, 4),
                                nn::Dropout(0.5),
                                nn::AdaptiveAvgPool2d(2),
                                nn::Flatten(),
                                nn::Dense(16, 2)};
    (void)images(randn({8, 3, 6, 6}));
    images.eval();
    write_case(start + "images", [&](In in) { return Tensors{images(in[0])}; }, normal({3, 6, 6}));
    images.to(f64);
    write_case(start + "narrowed", [&](In in) { return Tensors{images(in[0])}; }, normal({3, 6, 6}, f64),
               {.narrow_f64 = true});

    const nn::LSTM lstm(3, 5, {.num_layers = 2, .bidirectional = true});
    const auto sequences = [&](In in) {
        const auto [output, state] = lstm(in[0], {in[1], zeros_like(in[1])}, in[2]);
        return Tensors{output, state.h, state.c};
    };
    write_case(
        start + "lstm with lengths", sequences,
        [](int64_t batch) { return Tensors{randn({6, batch, 3}), randn({4, batch, 5}), randint(6, {batch}) + 1}; },
        {.batch_axes = {1, 1, 0}});
    const nn::GRU gru(3, 5, {.batch_first = true});
    write_case(start + "gru", [&](In in) { return Tensors{gru(in[0]).output[{Slice(), -1}]}; }, normal({6, 3}));

    const nn::TransformerEncoderLayer encoder(8, 2, {.dim_feedforward = 16, .batch_first = true});
    encoder.eval();
    const nn::Embedding words(7, 8), places(5, 8);
    const Variable token(randn({1, 1, 8}));
    const auto text = [&](In in) {
        const int64_t batch = in[0].size(0);
        const Tensor x = words(in[0]) + places(expand(arange(5), {batch, 5}));
        const Tensor y = encoder(cat({expand(token, {batch, 1, 8}), x}, 1));
        const Tensor heads = transpose(unflatten(x, 2, {2, 4}), 1, 2), seen = reshape(in[0] > 2, {batch, 1, 1, 5});
        return Tensors{y, scaled_dot_product_attention(heads, heads, heads, seen),
                       scaled_dot_product_attention(heads, heads, heads, tril(ones({5, 5}, boolean)))};
    };
    write_case(start + "transformer", text, [](int64_t batch) { return Tensors{randint(7, {batch, 5})}; });
}

void write_batch_arithmetic(const std::string& start) {
    const auto counts = [](In in) {
        const Tensor& x = in[0];
        const auto size = static_cast<double>(x.size(0));
        return Tensors{mean(x),
                       var(x, 0, {.correction = 0}),
                       x * (1 / size),
                       x / std::sqrt(size),
                       cross_entropy(x, in[1]),
                       mean(matmul(x, transpose(x, 0, 1))),
                       x[-1],
                       tensor(x.size(0))};
    };
    write_case(start + "counts", counts, labelled, {}, {1, 2, 9, 75, 5000});
    const auto patterns = [](In in) {
        const Tensor& x = in[0];
        const int64_t size = x.size(0);
        return Tensors{x[{arange(size), in[1]}],
                       flatten(x)[arange(size) * 5 + in[1]],
                       matmul(eye(size) * 2 + 1, x),
                       flatten(x) + repeat(arange(5), size),
                       flatten(x) + repeat_interleave(arange(5), size),
                       cat({x, full({size, 2}, 0.5)}, 1),
                       chunk(cat({x, -x}), 2)[1],
                       flip(x, 0)};
    };
    write_case(start + "patterns", patterns, labelled);

    const Tensor weights = randn({6, 3, 40});
    const auto ranges = [&](In in) {
        const Tensor& x = in[0];
        return Tensors{mean(slice(x, 0, 0, 10), 0), x.size(0) > 70 ? x : -x, slice(x, 0, 1),
                       einsum("bij,jik->bk", x, weights)};
    };
    write_case(start + "ranges", ranges, normal({3, 6}), {}, {1, 2, 9, 10, 11, 39, 40, 41, 70, 71, 300});

    write_case(start + "least batch", [](In in) { return Tensors{narrow(in[0], 0, 1, 2)}; }, normal(2), {}, {3, 9});

    Case squeezed(start + "squeezed");
    io::export_onnx(squeezed.model(), [](const Tensor& x) { return squeeze(2 * x); }, ones({1, 1}));
    for (const int64_t size : {1, 3}) squeezed.add_run({ones({size, 1})}, {full(size, 2.0)});
    squeezed.write();
}

/// What ONNX Runtime's own operators get wrong.
void write_pitfalls(const std::string& start) {
    const Tensor wide =
        tensor(std::vector<int64_t>{1, 1LL << 31, (1LL << 32) - 1, -5, -(1LL << 31) - 1, (1LL << 60) + 1});
    const auto integers = [](In in) {
        const Tensor &x = in[0], y = flip(x, 1);
        return Tensors{max(x, 1), min(x), maximum(x, y),      clamp(x, -3, 7), relu(x),
                       sign(x),   x % y,  floor_divide(x, y), pow(x, 3),       sort(x).values};
    };
    write_case(start + "wide integers", integers, [&](int64_t batch) { return Tensors{wide[randint(6, {batch, 9})]}; });
    const Tensor weight = randn({1, 2, 2, 2});
    const ConvTransposeOptions options{.stride = {1, 2}, .output_padding = {2, 1}, .dilation = {3, 2}};
    write_case(
        start + "output padding", [&](In in) { return Tensors{conv_transpose2d(in[0], weight, {}, options)}; },
        normal({1, 2, 9}));
    const auto padded = [](In in) {
        const Tensor x = pad(in[0] - 3, {1, 1, 1, 1});
        return Tensors{max_pool2d(x, 2),
                       avg_pool2d(pad(in[0], {1, 1, 1, 1}), 3, {.padding = 1, .count_include_pad = false})};
    };
    write_case(start + "padded pooling", padded, normal({2, 4, 4}));
}

} // namespace

void write_models(const std::string& folder) {
    manual_seed(0);
    const std::string start = folder + "/model ";
    write_control_flow(start);
    write_layers(start);
    write_batch_arithmetic(start);
    write_pitfalls(start);
}

void write_workloads(const std::string& folder, const std::string& specs) {
    manual_seed(0);
    const workloads::Json all = workloads::Json::parse(std::ifstream(specs));
    for (const auto& [name, spec] : all.items()) {
        const workloads::Workload workload = workloads::build(spec);
        const Tensor& x = workload.batches[0].first;
        (void)workload.model(slice(x, 0, 0, 4)); // for the running statistics
        workload.model.eval();
        Case exported(detail::joined(folder, "/workload ", name));
        io::export_onnx(exported.model(), workload.model, x);
        for (const Tensor& batch : {x, slice(x, 0, 0, 1), slice(x, 0, 1, 10)})
            exported.add_run({batch}, {workload.model(batch)});
        exported.write();
    }
}

} // namespace reel::testing
