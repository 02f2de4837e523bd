#include "run.hpp"

#include "console.hpp"
#include "ranks.hpp"
#include "spec.hpp"

#include <reel/cuda/control.hpp>
#include <reel/io/safetensors.hpp>
#include <reel/io/weights.hpp>
#include <reel/ops/generator.hpp>

#include <filesystem>

#include <unistd.h>

namespace reel::cli {

Node open_spec(const Options& options) {
    Node spec = evaluate_spec(load_spec(options.spec, options.overrides));
    manual_seed(spec["settings"]["seed"].integer_or(0, 0));
    return spec;
}

Node argument(const std::string& option, const std::string& value) {
    Node node(value);
    node.place = {std::make_shared<const std::string>(option)};
    return node;
}

Device device_of(const Options& options, const Node& spec) {
    const Node backend = spec["settings"]["backend"];
    Node wanted = backend.is_map() ? backend["device"] : Node();
    if (backend.is_map() && backend["parallel"].integer_or(1) > 1)
        backend["parallel"].fail("for several GPUs, start a rank for each with mpirun");
    if (backend.given()) info(backend.message("reel is its own back end, and takes only `device` from here"));
    if (!options.device.empty()) wanted = argument("--device", options.device);
    const std::string name = wanted.text_or("cpu");
    if (name == "cpu") return Device::cpu();
    if (rank_count() > 1 && name != "cuda" && name != "gpu")
        wanted.fail("must be cpu or cuda with several ranks, each of which takes a GPU, but is ", wanted.shown());
    const size_t prefix = name.starts_with("cuda:") ? 5 : name.starts_with("gpu") ? 3 : 0;
    const Node number = name == "cuda" || name == "gpu" ? Node(int64_t()) : number_in(name.substr(prefix));
    if (number.kind() != Node::Kind::integer || (prefix == 0 && name != "cuda"))
        wanted.fail("must be cpu, cuda or cuda:N (or Kur's gpu or gpuN), but is ", wanted.shown());
    const Device device = rank_count() > 1
                              ? own_gpu()
                              : Device::cuda(static_cast<int>(number.in_place_of(wanted).as_integer(0, INT16_MAX)));
    wanted.blame([&] { return zeros(1).to(device); });
    return device;
}

Node section_of(const Node& spec, const std::string& name) {
    if (!spec[name].given()) spec[name].fail("the spec has no such section");
    return spec[name];
}

WeightFiles::WeightFiles(const Node& spec, const std::string& section) {
    const Node node = spec[section]["weights"];
    const bool trains = section == "train", validates = section == "validate";
    if (node.is_map()) {
        // The others often share one map through an alias.
        node.allow_keys(trains ? Names{"initial", "must_exist", "best", "last"}
                               : Names{"initial", "must_exist", "best"});
        initial = node["initial"];
        best = node["best"];
        last = node["last"];
        must_exist = node["must_exist"].bool_or(false);
        if (must_exist && !initial.given()) node["must_exist"].fail("is about `initial`, which is missing");
        if (validates && !best.given()) best.fail("is missing; it is where the weights that validate best are written");
        return;
    }
    if (!validates) initial = node;
    if (validates || (trains && !spec["validate"]["weights"].given())) best = node;
}

Node trained_weights(const Node& spec, const std::string& section) {
    for (const char* name : {section.c_str(), "validate", "train"}) {
        const WeightFiles files(spec, name);
        for (const Node& file : {files.best, files.last, files.initial})
            if (file.given()) return name == section && files.initial.given() ? files.initial : file;
    }
    spec[section]["weights"].fail("the spec names none, and an untrained model's results would mean nothing");
}

namespace {

void read_weights(const Node& file, const Model& model) {
    const std::string path = file.as_path();
    if (!std::filesystem::exists(path)) file.fail("there are no weights at ", path, "; `reel train` writes them");
    if (std::filesystem::is_directory(path))
        file.fail(path, " is a folder, as Kur's own weights are; reel's are one safetensors file");
    file.blame([&] {
        const bool is_checkpoint = io::read_safetensors(path).contains("run.finished");
        io::load(path, model, {.prefix = is_checkpoint ? "model." : ""});
    });
    info("loaded the weights in ", path);
}

} // namespace

void load_weights(const Node& file, const Model& model) {
    const bool reads = own_rank() == 0;
    if (reads) read_weights(file, model);
    const auto weights = from_each_rank(reads ? io::state_dict(model) : std::map<std::string, Tensor>())[0];
    if (!reads) io::load_state_dict(model, weights);
}

std::string prepared(const Node& file) {
    const std::filesystem::path path = file.as_path(), folder = path.has_parent_path() ? path.parent_path() : ".";
    std::error_code error;
    if (is_directory(path, error) || !path.has_filename()) file.fail(path.string(), " is a folder, but must be a file");
    if (create_directories(folder, error); error)
        file.fail("cannot make the folder ", folder.string(), ": ", error.message());
    if (::access(folder.c_str(), W_OK) != 0) file.fail("the folder ", folder.string(), " cannot be written to");
    return path;
}

Hooks::Hooks(const Node& spec, const std::string& section) {
    const Names lacking = {"plot", "text", "transcript", "slack", "kurhub"};
    for (const Node& hook : spec[section]["hooks"].items()) {
        if (hook.is_map() && hook.children().size() != 1) hook.fail("each hook is one name, perhaps with its options");
        const Node options = hook.is_map() ? hook.children()[0] : Node().in_place_of(hook);
        const std::string name = (hook.is_map() ? Node(options.key).in_place_of(hook) : hook)
                                     .as_choice({"accuracy", "mnist", "output"}, lacking);
        if (section == "train") hook.fail("belongs in `validate`, `test` or `evaluate`");
        if (name != "output") {
            options.allow_keys({});
            class_table = Node(name).in_place_of(hook);
            continue;
        }
        if (section == "validate")
            hook.fail("writing the outputs of each validation is a feature of Kur's that reel lacks");
        options.allow_keys({"path", "format"});
        if (const Node format = options["format"]; format.given() &&
                                                   format.as_choice({"npz", "csv", "pkl", "pickle"})[0] != 'p' &&
                                                   !options["path"].as_path().ends_with(format.as_text()))
            format.fail("differs from the ending of the path");
        destinations.push_back(options["path"]);
    }
    if (spec[section]["destination"].given()) destinations.push_back(spec[section]["destination"]);
}

} // namespace reel::cli
