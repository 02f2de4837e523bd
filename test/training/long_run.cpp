// Trains a small model for long, and prints what each pass over its data costs: long-run eager|traced THREADS PASSES
// FOLDER
#include <reel/reel.hpp>

#include <ctime>
#include <filesystem>
#include <fstream>

#include <malloc.h>

using namespace reel;

namespace {

constexpr int64_t steps_per_pass = 1000, batch_size = 4;

void print_costs(std::clock_t start, const Tensor& loss) {
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    int64_t mapped_pages = 0, resident_pages = 0;
    std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
    const struct mallinfo2 heap = mallinfo2();
    std::cout << seconds / steps_per_pass << ' ' << resident_pages * sysconf(_SC_PAGESIZE) << ' '
              << heap.uordblks + heap.hblkhd << ' '
              << std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}) << ' ' << loss.item<double>()
              << '\n';
}

} // namespace

int main(int count, char** arguments) {
    if (count != 5) return 2;
    const bool traces = std::string_view(arguments[1]) == "traced";
    set_num_threads(std::stoi(arguments[2]));
    const int64_t passes = std::stoll(arguments[3]);

    manual_seed(0);
    const Tensor points = randn({steps_per_pass * batch_size, 8});
    const auto batches =
        data::from_tensor_slices(points, argmax(slice(points, 1, 0, 4), 1))
            .shuffle(256)
            .batch(batch_size)
            .map([](Tensor x, Tensor y) { return std::tuple{x + randn_like(x) / 10, y}; }, {.parallel = 2})
            .prefetch(2);
    const nn::Sequential model{nn::Dense(8, 16), nn::LayerNorm(16), nn::ReLU(), nn::Dropout(0.1), nn::Dense(16, 4)};
    optim::AdamW adam(model.parameters());
    optim::Schedule schedule(adam, optim::cosine_lr(passes * steps_per_pass));
    summary::Writer log(arguments[4]);

    const auto eager = [&](Tensor x, Tensor y) {
        Tensor loss = cross_entropy(model(x), y);
        adam.minimize(loss);
        schedule.step();
        log.scalar("loss", loss);
        return loss.detach();
    };
    const auto traced = trace(eager);
    for (int64_t pass = 0, step = 0; pass < passes; ++pass) {
        const std::clock_t start = std::clock();
        Tensor total = zeros({});
        for (const auto& [x, y] : batches) {
            log.set_step(step++);
            total += traces ? traced(x, y) : eager(x, y);
        }
        log.parameters(model, step);
        print_costs(start, total / steps_per_pass);
    }
}
