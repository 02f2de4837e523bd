// Trains a language model over the characters of a text file, and has it write a passage of its own.
#include "models/char_lstm.hpp"
#include "models/gpt.hpp"
#include "training_run.hpp"

#include <algorithm>
#include <fstream>
#include <iomanip>

using namespace reel;

/// How many characters a model sees at once.
constexpr int64_t context = 64;

struct Settings {
    std::string file = "data/text/tinyshakespeare.txt", model = "lstm";
    int64_t steps = 1000, length = 400;
    double temperature = 0.8;
};

struct Corpus {
    /// The distinct bytes of the text. A token is a position in it.
    std::string alphabet;
    /// Tokens: the first nine tenths, and the rest.
    Tensor train, held_out;
};

Corpus read_corpus(const std::string& file) {
    std::ifstream in(file, std::ios::binary);
    if (!in) throw Error("cannot read " + file + "; name a text file with --data");
    const std::string text{std::istreambuf_iterator<char>(in), {}};
    if (std::ssize(text) < 20 * context) throw Error(file + " is too short to learn from");

    std::string alphabet = text;
    std::ranges::sort(alphabet);
    alphabet.erase(std::unique(alphabet.begin(), alphabet.end()), alphabet.end());
    std::vector<int64_t> tokens;
    for (const char character : text) tokens.push_back(static_cast<int64_t>(alphabet.find(character)));
    const Tensor all = tensor(tokens);
    const int64_t cut = all.numel() * 9 / 10;
    return {alphabet, slice(all, 0, 0, cut), slice(all, 0, cut)};
}

/// How well the model predicts each next character, in the windows of `tokens` that begin at `starts`.
Tensor loss_on(const auto& model, const Tensor& tokens, const Tensor& starts, Device device) {
    const Tensor positions = unsqueeze(starts, 1) + arange(context);
    return cross_entropy(model(tokens[positions].to(device)), flatten(tokens[positions + 1]).to(device));
}

double held_out_loss(const auto& model, const Tensor& tokens, Device device) {
    const NoGrad no_grad;
    const Tensor starts = arange(0, tokens.numel() - context, context);
    double total = 0;
    for (const Tensor& batch : split(starts, 64)) {
        const Tensor loss = loss_on(model, tokens, batch, device);
        total += loss.item<double>() * batch.numel();
    }
    return total / starts.numel();
}

/// Continues the first character of the held-out text.
std::string generate(const auto& model, const Corpus& corpus, const Settings& settings, Device device) {
    const NoGrad no_grad;
    Tensor recent = slice(corpus.held_out, 0, 0, 1);
    std::string text;
    while (std::ssize(text) < settings.length) {
        const Tensor logits = model(unsqueeze(recent, 0).to(device))[-1].to(Device::cpu());
        const Tensor next = multinomial(softmax(logits / settings.temperature, 0), 1);
        text += corpus.alphabet[next.item<size_t>()];
        recent = slice(cat({recent, next}), 0, -context);
    }
    return text;
}

void train_and_write(const auto& model, int64_t batch, const Corpus& corpus, const Settings& settings,
                     const RunOptions& run) {
    const Device device = run.device();
    model.to(device);
    optim::Adam adam(model.parameters(), {.lr = 1e-3});

    // The windows are drawn from the global random state, which every checkpoint holds.
    int64_t step = 0;
    const io::Checkpoint checkpoint{{"model", model}, {"optimizer", adam}, {"step", step}};
    if (run.resume(checkpoint)) std::cout << "resumed after step " << step << '\n';

    while (step < settings.steps) {
        const Tensor loss = loss_on(model, corpus.train, randint(corpus.train.numel() - context, {batch}), device);
        adam.minimize(loss);
        ++step;
        if (run.log) run.log->scalar("train/loss", loss, step);
        if (step % 100 != 0 && step != settings.steps) continue;
        if (run.log) run.log->parameters(model, step);
        run.save(checkpoint);
        std::cout << "step " << step << ": loss " << loss.item<double>() << '\n' << std::flush;
    }

    model.eval();
    const double loss = held_out_loss(model, corpus.held_out, device);
    const std::string passage = generate(model, corpus, settings, device);
    std::cout << "held-out loss: " << loss << "\n\n" << passage << '\n';
    if (!run.log) return;
    run.log->scalar("test/loss", loss, step);
    run.log->text("passage", "```\n" + passage + "\n```", step);
}

int main(int argc, char** argv) {
    Settings settings;
    CLI::App app("Trains a language model over characters, and prints what it writes.");
    app.option_defaults()->always_capture_default();
    app.add_option("--data", settings.file, "A text file");
    app.add_option("--model", settings.model)->check(CLI::IsMember({"lstm", "gpt"}));
    app.add_option("--steps", settings.steps, "Training steps in all")->check(CLI::Range(0, 1'000'000'000));
    app.add_option("--length", settings.length, "Characters to write")->check(CLI::Range(0, 1'000'000'000));
    app.add_option("--temperature", settings.temperature, "Lower writes more cautiously")
        ->check(CLI::Range(0.01, 100.0));

    return run_training(app, argc, argv, [&](const RunOptions& run) {
        std::cout << std::fixed << std::setprecision(4);
        const Corpus corpus = read_corpus(settings.file);
        const int64_t vocabulary = std::ssize(corpus.alphabet);
        if (settings.model == "lstm")
            train_and_write(models::CharLstm(vocabulary, 64, 128), 32, corpus, settings, run);
        else
            train_and_write(models::Gpt(vocabulary, context, 128, 4, 4), 16, corpus, settings, run);
    });
}
