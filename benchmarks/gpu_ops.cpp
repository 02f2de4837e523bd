// Times single ops on a GPU at sizes that fill it. Each line gives PyTorch's side too, for peers/torch_gpu_ops.py.
#include "timing.hpp"

#include <reel/reel.hpp>

#include <functional>

using namespace reel;

namespace {

using Tensors = std::vector<Tensor>;

struct Input {
    Shape shape;
    /// Integers below it, or else normal numbers that are tracked.
    int64_t bound = 0;
    bool channels_last = false;
};

struct Case {
    std::vector<Input> inputs;
    /// An expression in the list `x`.
    const char* pytorch;
    std::function<Tensor(const Tensors& x)> call;
};

#define CASE(pytorch, expression, ...)                                                                                 \
    Case {                                                                                                             \
        {__VA_ARGS__}, pytorch, [](const Tensors& x) { return expression; }                                            \
    }

Tensor trained_batch_norm(const Tensors& x) {
    return batch_norm(x[0], Tensor(), Tensor(), x[1], x[2], {.training = true});
}

std::vector<Case> cases() {
    const Input square{{4096, 4096}}, row{4096}, odd{{4099, 4093}}, tall{{1 << 20, 10}}, logits{{4096, 50257}};
    const Input images{{128, 64, 56, 56}, 0, true}, channels{64}, heads{{8, 12, 1024, 64}}, picks{16384, 4096};
    return {
        CASE("x[0] + x[1]", x[0] + x[1], square, square),
        CASE("x[0] * x[1]", x[0] * x[1], square, row),
        CASE("x[0] * x[1]", x[0] * x[1], odd, odd),
        CASE("x[0] * x[1]", x[0] * x[1], tall, {10}),
        CASE("F.gelu(x[0])", gelu(x[0]), square),
        CASE("x[0] ** 3", pow(x[0], 3), square),
        CASE("x[0].float()", x[0].to(f32), {{4096, 4096}, 255}),
        CASE("x[0].T.contiguous()", contiguous(transpose(x[0], 0, 1)), square),
        CASE("x[0].sum()", sum(x[0]), square),
        CASE("x[0].sum(0)", sum(x[0], 0), square),
        CASE("x[0].sum(1)", sum(x[0], 1), square),
        CASE("x[0].sum(0)", sum(x[0], 0), tall),
        CASE("x[0].sum(1)", sum(x[0], 1), tall),
        CASE("x[0].argmax(1)", argmax(x[0], 1), square),
        CASE("x[0].var(1)", var(x[0], 1), square),
        CASE("x[0].cumsum(1)", cumsum(x[0], 1), square),
        CASE("x[0].sort(1).values", sort(x[0], 1).values, square),
        CASE("x[0].topk(5).values", topk(x[0], 5).values, square),
        CASE("torch.cat(x, 1)", cat(x, 1), square, square),
        CASE("F.embedding(x[0], x[1])", embedding(x[0], x[1]), picks, {{4096, 768}}),
        CASE("x[0].gather(1, x[1])", gather(x[0], 1, x[1]), square, {{4096, 256}, 4096}),
        CASE("x[0].softmax(1)", softmax(x[0], 1), square),
        CASE("x[0].softmax(1)", softmax(x[0], 1), tall),
        CASE("F.cross_entropy(x[0], x[1])", cross_entropy(x[0], x[1]), logits, {4096, 50257}),
        CASE("F.mse_loss(x[0], x[1])", mse_loss(x[0], x[1]), square, square),
        CASE("torch.randn_like(x[0])", randn_like(x[0]), square),
        CASE("F.dropout(x[0], 0.1)", dropout(x[0], 0.1), square),
        CASE("F.linear(*x)", linear(x[0], x[1], x[2]), square, square, row),
        CASE("x[0] @ x[1]", matmul(x[0], x[1]), {{512, 64, 64}}, {{512, 64, 64}}),
        CASE("F.layer_norm(x[0], [4096], x[1], x[2])", layer_norm(x[0], 4096, x[1], x[2]), square, row, row),
        CASE("F.batch_norm(x[0], None, None, x[1], x[2], True)", trained_batch_norm(x), images, channels, channels),
        CASE("F.max_pool2d(x[0], 2)", max_pool2d(x[0], 2), images),
        CASE("F.conv2d(x[0], x[1], padding=1)", conv2d(x[0], x[1], {}, {.padding = 1}), images, {{64, 64, 3, 3}}),
        CASE("F.scaled_dot_product_attention(*x, is_causal=True)",
             scaled_dot_product_attention(x[0], x[1], x[2], {.is_causal = true}), heads, heads, heads),
    };
}

Tensor make(const Input& input) {
    const Tensor place = zeros(input.shape, f32, Device::cuda());
    if (input.bound > 0) return randint_like(place, input.bound, i64);
    if (!input.channels_last) return Variable(randn_like(place));
    return movedim(Variable(randn_like(movedim(place, 1, 3))), 3, 1);
}

void report(const Case& timed) {
    constexpr double seconds = 0.02;
    Tensors x, tracked;
    std::cout << R"({"pytorch": ")" << timed.pytorch << R"(", "inputs": [)";
    for (const Input& input : timed.inputs) {
        std::cout << (x.empty() ? "[" : ", [") << input.shape << ", " << input.bound << ", " << input.channels_last
                  << ']';
        x.push_back(make(input));
        if (x.back().requires_grad()) tracked.push_back(x.back());
    }
    std::cout << R"(], "forward": )" << timing::per_call(seconds, [&](int64_t) { timed.call(x); });
    if (const Tensor y = timed.call(x); y.requires_grad()) {
        const GradOptions options{.grad_output = y.detach(), .retain_graph = true};
        std::cout << R"(, "backward": )"
                  << timing::per_call(seconds, [&](int64_t) { static_cast<void>(grad(y, tracked, options)); });
    }
    std::cout << "}\n" << std::flush;
}

} // namespace

int main() try {
    timing::finish = [] { cuda::synchronize(); };
    for (const Case& timed : cases()) report(timed);
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
