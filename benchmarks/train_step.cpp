// Times one whole training step (forward, backward, Adam) on the workloads that the peers run, and prints their JSON.
// Under mpirun the step is data-parallel, and each rank has a batch of the workload's size.
#include "other_models.hpp"
#include "timing.hpp"

#include <reel/maybe_distributed.hpp>
#include <reel/reel.hpp>

#include <CLI/CLI.hpp>

#include <cmath>
#include <deque>
#include <fstream>

using namespace workloads;

namespace {

double rounded(double value, double scale) { return std::round(value * scale) / scale; }

/// Not getrusage's, which starts at the parent's.
int64_t peak_kilobytes() {
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word && word != "VmHWM:";) {
    }
    int64_t kilobytes = 0;
    status >> kilobytes;
    return kilobytes;
}

const int64_t idle_kilobytes = peak_kilobytes();

/// `step(i)` leaves its result in `last`.
void report(const char* peer, const std::string& name, const Training& training, double seconds, const Tensor& last,
            const auto& step) {
    const double first = timing::block(1, step), steady = timing::per_call(seconds, step);
    int64_t bytes = 0;
    for (const Objective& objective : training.objectives)
        for (const Variable& parameter : objective.model.parameters()) bytes += parameter.value().layout().bytes();
    const Json line{{"peer", peer},
                    {"workload", name},
                    {"step_us", rounded(steady * 1e6, 100)},
                    {"first_step_s", rounded(first, 1e6)},
                    {"peak_mb", (peak_kilobytes() - idle_kilobytes) / 1024},
                    {"gradient_bytes", bytes},
                    {"loss", rounded(mean(last).item<double>(), 1e4)}};
    if (distributed::Group().rank() == 0) std::cout << line << '\n' << std::flush;
}

void time_training(const std::string& name, const Training& training, double seconds, bool traced) {
    std::deque<optim::Adam> optimizers;
    std::deque<distributed::DataParallel> parallel;
    for (const Objective& objective : training.objectives) {
        optimizers.emplace_back(objective.model.parameters());
        parallel.emplace_back(objective.model);
    }
    const auto step = [&](const Tensor& x, const Tensor& y) {
        Tensor loss;
        for (size_t i = 0; i < optimizers.size(); ++i) {
            optimizers[i].zero_grad();
            loss = training.objectives[i].loss(x, y);
            loss.backward();
            optimizers[i].step();
        }
        return loss;
    };
    const auto traced_step = trace(step);
    Tensor loss;
    report(traced ? "reel-traced" : "reel-eager", name, training, seconds, loss, [&](int64_t i) {
        const auto& [x, y] = training.batches[i % pool];
        loss = traced ? traced_step(x, y) : step(x, y);
    });
}

void time_inference(const std::string& name, const Training& training, double seconds) {
    const NoGrad no_grad;
    const nn::Sequential& model = training.objectives[0].model;
    model.eval();
    Tensor output;
    report("reel-inference", name, training, seconds, output,
           [&](int64_t i) { output = model(training.batches[i % pool].first); });
}

} // namespace

int main(int argc, char** argv) {
    std::vector<std::string> names;
    std::string file = REEL_WORKLOADS, mode = "eager", device_name = "cpu", precision = "f32";
    double seconds = 2;
    CLI::App app("Times a training step of reel.");
    app.add_option("names", names, "workloads to run (default: all)");
    app.add_option("--workloads", file, "the models, as in benchmarks/peers/workloads.json")->check(CLI::ExistingFile);
    app.add_option("--mode", mode, "inference is the forward pass alone, at batch 1")
        ->check(CLI::IsMember({"eager", "traced", "inference"}));
    app.add_option("--seconds", seconds, "length of one timing")->check(CLI::Range(0.001, 3600.0));
    app.add_option("--device", device_name)->check(CLI::IsMember({"cpu", "cuda"}));
    app.add_option("--precision", precision, "of products on a GPU")->check(CLI::IsMember({"f32", "tf32", "bf16"}));
    CLI11_PARSE(app, argc, argv);
    const Device device = device_name == "cuda" ? distributed::Group().gpu() : Device::cpu();
    if (device.is_cuda()) timing::finish = [] { cuda::synchronize(); };
    if (precision != "f32") cuda::set_precision(precision == "tf32" ? cuda::Precision::tf32 : cuda::Precision::bf16);
    timing::agree = [](int64_t count) {
        const distributed::Group group;
        return group.all_reduce(tensor(count)).item<int64_t>() / group.size();
    };

    std::string where = file;
    try {
        const Json table = Json::parse(std::ifstream(file));
        if (!table.is_object()) throw Error("must hold an object of workloads by name");
        if (names.empty())
            for (const auto& entry : table.items()) names.push_back(entry.key());
        for (const std::string& name : names) {
            where = name;
            if (!table.contains(name)) throw Error("is not in " + file);
            manual_seed(distributed::Group().rank());
            Json spec = table[name];
            if (mode == "inference") spec["batch"] = 1;
            Training training = mode == "inference" ? training_of(build(spec)) : build_training(spec);
            training.move_to(device);
            if (mode == "inference")
                time_inference(name, training, seconds);
            else
                time_training(name, training, seconds, mode == "traced");
        }
    } catch (const std::exception& error) {
        std::cerr << where << ": " << error.what() << '\n';
        return 1;
    }
}
