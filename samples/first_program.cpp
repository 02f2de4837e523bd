// clang-format off
#include <reel/reel.hpp>
using namespace reel;

int main() {
    manual_seed(0);
    auto batches = data::mnist("data/mnist").train   // elements: (u8 [28, 28], i64 [])
        .shuffle(60'000).batch(64)
        .map([](Tensor x, Tensor y) { return std::tuple{flatten(x, 1) / 255, y}; });

    nn::Sequential model{nn::Dense(784, 256), nn::ReLU(), nn::Dense(256, 128), nn::ReLU(), nn::Dense(128, 10)};
    optim::Adam adam(model.parameters(), {.lr = 1e-3});

    for (int epoch = 0; epoch < 5; ++epoch)
        for (auto [x, y] : batches) {
            Tensor loss = cross_entropy(model(x), y);
            adam.zero_grad();
            loss.backward();
            adam.step();                             // or all three: adam.minimize(loss)
        }
    io::save("model.safetensors", model);            // PyTorch reads it; io::load(path, model) is the way back
}
