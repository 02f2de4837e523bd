#include "files.hpp"

#include <reel/reel.hpp>

#include <catch2/matchers/catch_matchers_string.hpp>

using namespace reel;
using Catch::Matchers::ContainsSubstring;

namespace {

struct Net : nn::Module {
    nn::Dense fc1 = add("fc1", nn::Dense(2, 8)), fc2 = add("fc2", nn::Dense(8, 1));
    Tensor operator()(const Tensor& x) const { return fc2(tanh(fc1(x))); }
};

std::vector<std::vector<double>> values_of(const nn::Module& module) {
    std::vector<std::vector<double>> values;
    for (const Variable& parameter : module.parameters()) values.push_back(parameter.value().to_vector<double>());
    return values;
}

} // namespace

TEST_CASE("load restores what save wrote, under PyTorch's names") {
    const TemporaryFolder folder;
    const Net saved, loaded, wide;
    io::save(folder / "net", saved);
    std::vector<std::string> names;
    for (const auto& [name, value] : io::read_safetensors(folder / "net")) names.push_back(name);
    CHECK(names == std::vector<std::string>{"fc1.bias", "fc1.weight", "fc2.bias", "fc2.weight"});

    REQUIRE(values_of(loaded) != values_of(saved));
    io::load(folder / "net", loaded);
    CHECK(values_of(loaded) == values_of(saved));

    wide.to(f64);
    io::load(folder / "net", wide);
    CHECK(wide.fc1.weight.dtype() == f64);
    CHECK(values_of(wide) == values_of(saved));
}

TEST_CASE("a shared layer is saved under each of its names") {
    const TemporaryFolder folder;
    const nn::Dense layer(2, 2), other(2, 2);
    io::save(folder / "tied", nn::Sequential{layer, layer});
    CHECK(io::read_safetensors(folder / "tied").size() == 4);
    io::load(folder / "tied", nn::Sequential{other, other});
    CHECK(values_of(other) == values_of(layer));
}

TEST_CASE("a load that fails names the cause and changes nothing") {
    const TemporaryFolder folder;
    const std::string path = folder / "net";
    const Net net;
    const auto before = values_of(net);
    io::save(path, Net());
    auto tensors = io::read_safetensors(path);
    const auto check_refused = [&](const std::string& cause) {
        CHECK_THROWS_WITH(io::load(path, net), ContainsSubstring("load: " + path) && ContainsSubstring(cause));
        CHECK(values_of(net) == before);
    };
    const auto check_tensors_refused = [&](const std::string& cause) {
        io::write_safetensors(path, tensors);
        check_refused(cause);
    };

    SECTION("one byte short") {
        std::filesystem::resize_file(path, std::filesystem::file_size(path) - 1);
        check_refused("cut short");
    }
    SECTION("a missing key") {
        tensors.erase("fc2.bias");
        check_tensors_refused("missing: \"fc2.bias\"");
    }
    SECTION("an unexpected key") {
        tensors["fc3.bias"] = zeros(1);
        check_tensors_refused("unexpected: \"fc3.bias\"");
    }
    SECTION("a misshapen key") {
        tensors["fc2.weight"] = zeros({8, 1});
        check_tensors_refused("\"fc2.weight\" is f32 [8, 1] in the file but f32 [1, 8] in the module");
    }
    SECTION("integers") {
        tensors["fc2.bias"] = zeros(1, u8);
        check_tensors_refused("is u8 [1]");
    }
}

TEST_CASE("a load between forward and backward leaves the gradient of the forward that ran") {
    const TemporaryFolder folder;
    const nn::Dense layer(1, 1, {.bias = false});
    io::write_safetensors(folder / "w", {{"weight", full({1, 1}, 10.F)}});
    layer.weight.assign(full({1, 1}, 2.F));
    const Tensor y = sum(layer.weight * layer.weight);
    io::load(folder / "w", layer);
    y.backward();
    CHECK(layer.weight.grad().item<float>() == 4);
    CHECK(layer.weight.value().item<float>() == 10);
}

TEST_CASE("buffers are shared, listed, converted, saved and loaded") {
    struct Counter : nn::Module {
        nn::Buffer mean = add("mean", nn::Buffer(zeros(2))), steps = add("steps", nn::Buffer(zeros({}, i64)));
        Tensor operator()(const Tensor& x) const { return x - mean.value(); }
    };
    const TemporaryFolder folder;
    const Counter saved;
    Counter loaded;
    const nn::Sequential model{saved};
    saved.mean.assign(full(2, 0.5));
    saved.steps.assign(tensor(7));
    CHECK(model.parameters().empty());
    CHECK(model.named_buffers().at(1).first == "0.steps");
    CHECK_THROWS_WITH(saved.mean.assign(zeros(3)), ContainsSubstring("shape [2]"));
    CHECK_THROWS_WITH(loaded.mean = saved.mean, ContainsSubstring("registered"));

    io::save(folder / "net", model);
    loaded.to(f64);
    io::load(folder / "net", nn::Sequential{loaded});
    CHECK(loaded.mean.dtype() == f64);
    CHECK(loaded(ones(2)).to_vector<double>() == std::vector{0.5, 0.5});
    CHECK(loaded.steps.dtype() == i64);
    CHECK(loaded.steps.item<int>() == 7);

    io::write_safetensors(folder / "net", {{"mean", ones(2)}, {"steps", tensor(1.5F)}});
    CHECK_THROWS_WITH(io::load(folder / "net", loaded), ContainsSubstring("is f32 [] in the file but i64 []"));
    CHECK(loaded.mean.value().to_vector<double>() == std::vector{0.5, 0.5});
}

TEST_CASE("a load that is not strict takes the keys that match, and lists the others") {
    using Keys = std::vector<std::string>;
    const TemporaryFolder folder;
    io::write_safetensors(folder / "part", {{"net.fc2.weight", full({1, 8}, 2.)},
                                            {"net.fc3.bias", zeros(5)},
                                            {"net.fc1.bias", full(8, 3.)},
                                            {"other", zeros(1)}});
    const Net net;
    auto expected = values_of(net);
    CHECK_THROWS_WITH(io::load(folder / "part", net, {.prefix = "net."}), ContainsSubstring("missing"));
    CHECK_THROWS_WITH(io::load(folder / "part", net, {.strict = false}), ContainsSubstring("\"net.fc1.bias\""));
    CHECK_THROWS_WITH(io::load_state_dict(net, {{"fc1.bias", ones(8)}, {"fc2.bias", ones(2)}}, {.strict = false}),
                      ContainsSubstring("\"fc2.bias\" is f32 [2]"));
    CHECK(values_of(net) == expected);

    const auto [missing, unexpected] = io::load(folder / "part", net, {.prefix = "net.", .strict = false});
    CHECK(missing == Keys{"net.fc1.weight", "net.fc2.bias"});
    CHECK(unexpected == Keys{"net.fc3.bias"});
    expected[1].assign(8, 3);
    expected[2].assign(8, 2);
    CHECK(values_of(net) == expected);

    const nn::Dense tied(1, 1);
    const nn::Sequential twice{tied, tied, nn::BatchNorm1d(1, {.affine = false})};
    CHECK(io::load_state_dict(twice, {{"1.weight", full({1, 1}, 7.)}}, {.strict = false}).missing_keys ==
          Keys{"0.bias", "1.bias", "2.running_mean", "2.running_var"});
    CHECK(tied.weight.item<float>() == 7);
}
