// samples/first_program.cpp as libtorch's users write it, for comparing compile times.
#include <torch/torch.h>

namespace nn = torch::nn;

int main() {
    torch::manual_seed(0);
    auto batches = torch::data::make_data_loader(
        torch::data::datasets::MNIST("data/mnist").map(torch::data::transforms::Stack<>()), 64);

    nn::Sequential model(nn::Linear(784, 256), nn::ReLU(), nn::Linear(256, 128), nn::ReLU(), nn::Linear(128, 10));
    torch::optim::Adam adam(model->parameters(), 1e-3);

    for (int epoch = 0; epoch < 5; ++epoch)
        for (auto& batch : *batches) {
            torch::Tensor loss = nn::functional::cross_entropy(model->forward(batch.data.flatten(1)), batch.target);
            adam.zero_grad();
            loss.backward();
            adam.step();
        }
    torch::save(model, "model.pt");
}
