// Trains a workload of the benchmarks for 20 steps, and writes what check_workloads.py needs to do the same in PyTorch.
#include "../../benchmarks/workloads.hpp"

#include <CLI/CLI.hpp>

using namespace workloads;

int main(int argc, char** argv) try {
    std::string spec, folder, device, dtype;
    CLI::App app;
    app.add_option("spec", spec, "an entry of workloads.json")->required();
    app.add_option("folder", folder)->required();
    app.add_option("--device", device)->check(CLI::IsMember({"cpu", "cuda"}));
    app.add_option("--dtype", dtype)->check(CLI::IsMember({"f32", "f64"}));
    CLI11_PARSE(app, argc, argv);

    Workload workload = build(Json::parse(spec));
    if (dtype == "f64") {
        workload.model.to(f64);
        for (auto& [x, y] : workload.batches)
            for (Tensor* part : {&x, &y})
                if (is_floating(part->dtype())) *part = part->to(f64);
    }
    if (device == "cuda") workload.move_to(Device::cuda());
    io::save(folder + "/weights", workload.model);

    optim::Adam adam(workload.model.parameters());
    std::vector<double> losses;
    for (int step = 0; step < 20; ++step) {
        const Tensor loss = workload.loss_at(step);
        adam.minimize(loss);
        losses.push_back(loss.item<double>());
    }

    std::map<std::string, Tensor> run{{"losses", tensor(losses)}};
    for (int i = 0; i < pool; ++i)
        std::tie(run["x" + std::to_string(i)], run["y" + std::to_string(i)]) = workload.batches[i];
    io::write_safetensors(folder + "/run", run);
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
