// A stranger's program, which tools/checks/install.py builds in every way. Its argument is a folder with MNIST.
#include <reel/reel.hpp>

using namespace reel;

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    manual_seed(0);
    const auto mnist = data::mnist(argv[1]);
    const auto scaled = [](const Tensor& x, const Tensor& y) { return std::tuple{flatten(x, 1) / 255, y}; };
    const nn::Sequential model{nn::Dense(784, 64), nn::ReLU(), nn::Dense(64, 10)};
    optim::Adam adam(model.parameters(), {.lr = 3e-3});
    for (auto [x, y] : mnist.train.shuffle(60'000).batch(64).take(250).map(scaled))
        adam.minimize(cross_entropy(model(x), y));

    const NoGrad no_grad;
    int64_t right = 0;
    for (auto [x, y] : mnist.test.batch(1000).map(scaled)) {
        const Tensor scores = model(x);
        if (scores.requires_grad()) return 3; // the program and the library would not be sharing their state
        right += sum(argmax(scores, 1) == y).item<int64_t>();
    }
    std::cout << build_info() << "\nright: " << right << '\n';
}
