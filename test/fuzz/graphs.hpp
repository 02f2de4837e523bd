// Graph files. What loads is printed, run and differentiated.
#pragma once

#include "../ops/harness/export.hpp"
#include "../ops/harness/gradients.hpp"
#include "graph_changes.hpp"

namespace reel::fuzz {

/// Ends a loop that may never end by itself.
class StepLimit final : detail::Observer {
public:
    StepLimit() { detail::observer = this; }
    StepLimit(const StepLimit&) = delete;
    StepLimit& operator=(const StepLimit&) = delete;
    ~StepLimit() { detail::observer = nullptr; }

private:
    Tensor observe(const detail::Op& op, detail::LeanSpan<const Tensor* const> inputs,
                   const detail::Attributes& attributes, detail::Overwrite overwrite) override {
        const detail::Setting<Observer*> unobserved(detail::observer, nullptr);
        return detail::apply(op, inputs, attributes, overwrite);
    }
    void begin(const detail::Span&, detail::Activity activity, const char*, const void*) override {
        if (activity == detail::Activity::graph && ++runs_ > 100) throw Error("the graph runs for too long");
    }
    void end(const detail::Span&) noexcept override {}

    int runs_ = 0;
};

/// If the loader says "node 3 of f: its result 0 is f32[2, 3]", stores that type, as the maker of a bad file would.
inline bool mend_result(std::string& content, const std::string& refusal) {
    const size_t result_at = refusal.rfind(": its result "), node_at = refusal.rfind(": node ", result_at);
    if (!refusal.ends_with("not as stored") || result_at == std::string::npos) return false;
    std::istringstream words(refusal.substr(node_at + 7)), type(refusal.substr(result_at + 13));
    size_t node = 0, result = 0;
    std::string dtype;
    words >> node;
    std::getline(type >> result >> dtype >> std::ws, dtype, '[');
    saved::Document document = decoded(content);
    const auto& nodes = document.functions.back().nodes;
    if (node >= nodes.size() || result >= nodes[node].results.size()) return false;
    saved::Type& stored = nodes[node].results[result] = {};
    for (const DType each : {boolean, u8, i32, i64, f32, f64, f16, bf16})
        if (dtype == detail::joined(each)) stored.dtype = each;
    for (int64_t size = 0; type >> size; type.ignore()) stored.shape.push_back(size);
    content = encoded(document);
    return true;
}

inline Graph load_mended(std::string& content) {
    for (int tries = 0;; ++tries) {
        try {
            return io::load_graph(graph_file_with(content));
        } catch (const Error& error) {
            if (tries == 5 || !mend_result(content, error.what())) throw;
        }
    }
}

inline bool is_small(const Shape& shape) {
    double extent = 1;
    for (const int64_t size : shape) extent *= static_cast<double>(std::max<int64_t>(size, 1));
    return extent <= 20'000;
}

/// The choice's two lowest bits pick the inputs' values, the third adds NaN and infinity, and the fourth gradients.
inline void read_graph(unsigned choice, const std::string& given) {
    std::string content = given;
    const Graph graph = load_mended(content);
    saved::Document document = decoded(content);
    static_cast<void>(to_string(graph));
    // A valid graph may take any time and memory.
    for (const saved::Type* type : all_of<saved::Type>(document))
        if (!is_small(type->shape)) return;
    for (const Tensor& constant : document.tensors)
        if (!is_small(constant.shape())) return;

    std::vector<Tensor> inputs;
    for (const auto& [layout, tracked] : document.functions.back().parameters) {
        const auto& [dtype, shape] = layout.type;
        const Tensor values = choice % 4 == 0   ? zeros(shape)
                              : choice % 4 == 1 ? rand(shape)
                                                : randn(shape) * (choice % 4 == 2 ? 3 : 1e9);
        const Tensor x = choice & 4 && is_floating(dtype) ? (values / round(values)).to(dtype) : values.to(dtype);
        inputs.push_back(tracked && choice & 8 ? Tensor(Variable(x)) : x);
    }
    const StepLimit limit;
    for (const Tensor& output : graph(inputs)) {
        use(output);
        if (choice & 8 && output.requires_grad()) return sum(output).backward();
    }
}

/// For each row of the table of ops: its gradients as nodes, and left to the loaded graph.
inline Seeds graph_seeds(const std::string& path) {
    using namespace testing;
    Seeds seeds;
    add(seeds, {0, 1}, content_of(REEL_SOURCES "/test/graph/step-v1.reel"));
    const Variable w(ones(2));
    optim::SGD sgd({w}, {.momentum = 0.5});
    const auto halve = trace("halve", [](Tensor v) { return v / 2; });
    const auto control = [&](Tensor x) {
        const Tensor y = while_loop([](Tensor v) { return sum(v) > 1; }, halve, halve(x * w + 3));
        sgd.minimize(cond(sum(x) > 0, [&] { return sum(y); }, [&] { return sum(w * rand(2)); }));
        return x * w;
    };
    io::save(path, trace(control).graph(ones(2)));
    add(seeds, {1, 9}, content_of(path));

    for (const Row& row : table())
        for (int index = 0, kept = 0; index < 12 && kept < 2; ++index) {
            Random random(index);
            const Sample sample = row.draw(regime_of(row, index, random), index);
            const Arguments drawn(sample);
            const auto call = [&](const Tensors& given) {
                Arguments arguments = drawn;
                arguments.tensors = given;
                Tensors all = row.call(arguments);
                const Tensors outputs = tracked_among(all), sources = tracked_among(given);
                if (kept == 0 && !outputs.empty() && !sources.empty())
                    for (const Tensor& gradient : weighted_gradients(outputs, outputs, sources))
                        all.push_back(gradient);
                return all;
            };
            try {
                io::save(path, trace(call).graph(drawn.tensors));
                const unsigned choice = kept ? 9 : 1;
                read_graph(choice, content_of(path));
                add(seeds, {choice}, content_of(path));
                ++kept;
            } catch (const Error&) { // NOLINT(bugprone-empty-catch): some samples are meant to be refused
            }
        }
    return seeds;
}

inline const Target graph{"graph", read_graph, graph_seeds, mutate_graph};

} // namespace reel::fuzz
