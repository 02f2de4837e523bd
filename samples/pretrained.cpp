// Loads published weights, predicts, and takes one step of fine-tuning. fetch_pretrained.py downloads the weights.
#include "models/gpt2.hpp"
#include "models/resnet18.hpp"

#include <CLI/CLI.hpp>

#include <filesystem>

using namespace reel;

namespace {

struct Settings {
    std::string model, weights = "data/pretrained", input, output, logdir, device = "cpu";
};

/// The file itself, a folder that holds it, or a folder of models by their names on the hub.
std::filesystem::path find_weights(const std::filesystem::path& given, const std::string& hub_name) {
    const std::filesystem::path places[] = {given / hub_name / "model.safetensors", given / "model.safetensors", given};
    for (const auto& path : places)
        if (is_regular_file(path)) return path;
    throw Error("found neither " + places[0].string() + " nor " + places[1].string() +
                "; download the weights with: python3 samples/fetch_pretrained.py " + given.string());
}

void print_likeliest(const char* what, const Tensor& logits) {
    const auto [chances, choices] = topk(softmax(logits, 0), 5);
    std::cout << "likeliest " << what << ':';
    for (int i = 0; i < 5; ++i) std::cout << ' ' << choices[i].item<int>() << " (" << chances[i].item<float>() << ')';
    std::cout << '\n';
}

/// `loss_of(logits)` is what the step lowers.
void run(const auto& model, const Settings& settings, const char* hub_name, const Tensor& input, const auto& loss_of) {
    std::optional<summary::Writer> log;
    if (!settings.logdir.empty()) log.emplace(settings.logdir);
    io::load(find_weights(settings.weights, hub_name), model);
    model.to(input.device());
    const auto predict = [&] {
        const NoGrad untracked;
        model.eval();
        return model(input);
    };
    const Tensor logits = predict();
    print_likeliest(logits.rank() == 2 ? "classes" : "next tokens", logits.rank() == 2 ? logits[0] : logits[{0, -1}]);

    model.train();
    optim::SGD sgd(model.parameters(), {.lr = 1e-4});
    const Tensor loss = loss_of(model(input));
    sgd.minimize(loss);
    const Tensor tuned = predict();
    model.train();
    const Tensor tuned_loss = loss_of(model(input));
    std::cout << "loss: " << loss.item<float>() << ", after a step: " << tuned_loss.item<float>() << '\n';
    if (log) {
        log->scalar("train/loss", loss, 0);
        log->scalar("train/loss", tuned_loss, 1);
        log->parameters(model, 1);
        log->close();
    }
    if (!settings.output.empty())
        io::write_safetensors(settings.output,
                              {{"input", input}, {"logits", logits}, {"loss", loss}, {"tuned_logits", tuned}});
}

} // namespace

int main(int argc, char** argv) try {
    Settings settings;
    CLI::App options("Runs timm/resnet18.a1_in1k or distilbert/distilgpt2, and takes a step of fine-tuning.");
    options.add_option("--model,model", settings.model)->required()->check(CLI::IsMember({"resnet18", "distilgpt2"}));
    options.add_option("--weights", settings.weights, "model.safetensors, its folder, or fetch_pretrained.py's")
        ->capture_default_str();
    options.add_option("--input", settings.input,
                       "A .npy file of normalised images [batch, 3, height, width], or of tokens [batch, length]");
    options.add_option("--output", settings.output,
                       "A safetensors file for the input, the loss, and the logits before and after");
    options.add_option("--logdir", settings.logdir, "A folder to log the step in, for TensorBoard");
    options.add_option("--device", settings.device)->check(CLI::IsMember({"cpu", "cuda"}))->capture_default_str();
    CLI11_PARSE(options, argc, argv);

    const Device device = settings.device == "cuda" ? Device::cuda() : Device::cpu();
    const Tensor given = settings.input.empty() ? Tensor() : io::read_npy(settings.input);
    if (settings.model == "resnet18") {
        const Tensor images = (given.defined() ? given : randn({4, 3, 224, 224})).to(device);
        if (images.rank() != 4 || images.dtype() != f32) throw Error("the input must be f32 [batch, 3, height, width]");
        // The step teaches it to put image i in class i.
        const Tensor labels = arange(images.size(0), i64, device) % 1000;
        run(models::ResNet18(), settings, "timm/resnet18.a1_in1k", images,
            [&](const Tensor& logits) { return cross_entropy(logits, labels); });
    } else {
        const Tensor hello_my_dog_is_cute = tensor({15496, 11, 616, 3290, 318, 13779}, {1, 6});
        const Tensor tokens = (given.defined() ? given : hello_my_dog_is_cute).to(device);
        if (tokens.rank() != 2 || tokens.size(1) < 2 || tokens.size(1) > models::gpt2::Size().positions)
            throw Error("the input must be tokens [batch, length], with a length from 2 to 1024");
        run(models::gpt2::LanguageModel(), settings, "distilbert/distilgpt2", tokens, [&](const Tensor& logits) {
            return cross_entropy(flatten(slice(logits, 1, 0, -1), 0, 1), flatten(slice(tokens, 1, 1)));
        });
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
