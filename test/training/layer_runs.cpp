// One side of the crossing of weights: layer_runs FOLDER save|load. For each layer it saves its own weights or loads
// PyTorch's, and writes an input and the output under the code that builds PyTorch's layer. See check_layers.py.
#include <reel/reel.hpp>

using namespace reel;
using namespace reel::nn;

namespace {

std::string folder;
bool loads = false;
std::map<std::string, Tensor> results;

Tensor output_of(const Tensor& y) { return y; }
Tensor output_of(const LSTMResult& y) { return y.output; }
Tensor output_of(const GRUResult& y) { return y.output; }
Tensor output_of(const LSTMState& y) { return y.h; }

/// `python` is a layer, then perhaps a function that calls it. `dtype` is that of the file.
template <class Call>
void cross(const std::string& python, const Module& layer, const Call& call, const Tensor& x, DType dtype = f32) {
    const std::string number = std::to_string(results.size() / 2), path = folder + "/" + number;
    if (!loads) {
        // No two weights may be alike, nor running statistics as they began.
        for (const Variable& w : layer.parameters()) w.assign(w.value() + 0.1 * randn(w.shape()));
        (void)call(x);
        io::save(path, layer, {.dtype = dtype});
    }
    if (loads || dtype != f32) io::load(path, layer);
    layer.eval();
    results["input " + number] = x;
    results[number + " " + python] = output_of(call(x));
}

void cross(const std::string& python, const std::derived_from<Module> auto& layer, const Shape& input,
           DType dtype = f32) {
    cross(python, layer, layer, randn(input), dtype);
}

struct TiedModel : Module {
    Embedding embed = add("embed", Embedding(7, 4));
    ModuleList<Dense> body = add("body", ModuleList{Dense(4, 4), Dense(4, 4)});
    Dense head = add("head", Dense(embed.weight));
    Tensor operator()(const Tensor& x) const { return head(body[1](body[0](embed(x)))); }
};

void cross_feed_forward() {
    cross("Linear(5, 3)", Dense(5, 3), {2, 5});
    cross("Linear(5, 3, False)", Dense(5, 3, {.bias = false}), {2, 4, 5});
    for (const DType half : {f16, bf16})
        cross("Sequential(Linear(5, 3), BatchNorm1d(3))", Sequential{Dense(5, 3), BatchNorm1d(3)}, {4, 5}, half);
    const Embedding table(7, 4, {.padding_idx = 2});
    cross("Embedding(7, 4, 2)", table, table, arange(7));
    const TiedModel tied;
    cross("TiedModel()", tied, tied, arange(7));

    cross("Conv1d(4, 6, 3, 2, 1, 2, 2)", Conv1d(4, 6, 3, {2, 1, 2, 2}), {2, 4, 11});
    cross("Conv2d(3, 5, (3, 2), padding=1)", Conv2d(3, 5, {3, 2}, {.padding = 1}), {2, 3, 7, 6});
    cross("Conv2d(4, 8, 3, groups=4, bias=False)", Conv2d(4, 8, 3, {.groups = 4, .bias = false}), {2, 4, 7, 6});
    cross("ConvTranspose1d(4, 3, 3, 2)", ConvTranspose1d(4, 3, 3, {.stride = 2}), {2, 4, 5});
    cross("ConvTranspose2d(4, 6, (3, 2), 2, 1, 1, 2)", ConvTranspose2d(4, 6, {3, 2}, {2, 1, 1, 2}), {2, 4, 5, 4});

    cross("BatchNorm1d(3, 0.1, None)", BatchNorm1d(3, {.eps = 0.1, .momentum = std::nullopt}), {4, 3, 5});
    cross("BatchNorm2d(3)", BatchNorm2d(3), {2, 3, 4, 5});
    cross("BatchNorm2d(3, affine=False)", BatchNorm2d(3, {.affine = false}), {2, 3, 4, 5});
    cross("BatchNorm2d(3, track_running_stats=False)", BatchNorm2d(3, {.track_running_stats = false}), {2, 3, 4, 5});
    cross("LayerNorm((4, 5))", LayerNorm({4, 5}), {3, 4, 5});
    cross("LayerNorm(5, bias=False)", LayerNorm(5, {.bias = false}), {3, 5});
    cross("GroupNorm(2, 6)", GroupNorm(2, 6), {3, 6, 5});
    cross("RMSNorm(5)", RMSNorm(5), {3, 5});
}

void cross_without_weights() {
    cross(
        "Sequential(MaxPool2d(2), AvgPool2d(3, 1), AdaptiveMaxPool2d(4), Upsample(6), AdaptiveAvgPool2d(2), Flatten())",
        Sequential{MaxPool2d(2), AvgPool2d(3, {.stride = 1}), AdaptiveMaxPool2d(4), Upsample({.size = 6}),
                   AdaptiveAvgPool2d(2), Flatten()},
        {2, 3, 14, 16});
    cross("Sequential(MaxPool1d(2), AvgPool1d(2), AdaptiveMaxPool1d(5), AdaptiveAvgPool1d(3), Dropout(), Identity())",
          Sequential{MaxPool1d(2), AvgPool1d(2), AdaptiveMaxPool1d(5), AdaptiveAvgPool1d(3), Dropout(), Identity()},
          {2, 3, 29});
}

void cross_sequences() {
    cross("LSTM(3, 4)", LSTM(3, 4), {5, 2, 3});
    cross("LSTM(3, 4, 2, True, True, 0.5, True)", LSTM(3, 4, {2, true, true, 0.5, true}), {2, 5, 3});
    cross("GRU(3, 4, bias=False)", GRU(3, 4, {.bias = false}), {5, 2, 3});
    cross("GRU(3, 4, 2, True, True, 0.5, True)", GRU(3, 4, {2, true, true, 0.5, true}), {2, 5, 3});
    cross("LSTMCell(3, 4)", LSTMCell(3, 4), {2, 3});
    cross("GRUCell(3, 4)", GRUCell(3, 4), {2, 3});

    cross("MultiheadAttention(8, 2), lambda layer, x: layer(x, x, x)", MultiheadAttention(8, 2), {5, 2, 8});
    const MultiheadAttention apart(8, 2, {.bias = false, .kdim = 3, .vdim = 5, .batch_first = true});
    cross(
        "MultiheadAttention(8, 2, bias=False, kdim=3, vdim=5, batch_first=True), "
        "lambda layer, x: layer(x, x[..., :3], x[..., 3:])",
        apart, [&](const Tensor& x) { return apart(x, slice(x, 2, 0, 3), slice(x, 2, 3)); }, randn({2, 5, 8}));
    cross("TransformerEncoderLayer(8, 2, 12)", TransformerEncoderLayer(8, 2, {.dim_feedforward = 12}), {5, 2, 8});
    cross(
        "TransformerEncoderLayer(8, 2, 12, batch_first=True, norm_first=True, bias=False)",
        TransformerEncoderLayer(8, 2, {.dim_feedforward = 12, .batch_first = true, .norm_first = true, .bias = false}),
        {2, 5, 8});
}

} // namespace

int main(int, char** argv) try {
    folder = argv[1];
    loads = std::string_view(argv[2]) == "load";
    cross_feed_forward();
    cross_without_weights();
    cross_sequences();
    io::write_safetensors(folder + "/results", results);
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
