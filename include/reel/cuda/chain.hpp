// Elementwise ops that feed each other, as one kernel. What passes between them stays in registers.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/elementwise.hpp>

#include <set>
#include <variant>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(chain_types,
    template <int most>
    struct ChainArguments {
        Faults faults;
        /// The name of each link's op.
        const char* ops[most];
        /// The inputs, then the outputs.
        Elements operands[most];
        Walk<most> walk;
        uint64_t zero;
    };
);
// clang-format on

inline constexpr const char* chain_source = R"cuda(
template <class T, int lanes, class Arguments> INLINE Pack<T, lanes> fetch(const Arguments& a, const int64_t* at, int k) {
    const T* const data = static_cast<const T*>(a.operands[k].data);
    if (data && (lanes == 1 || a.walk.axes[0].steps[k] != 0)) return *reinterpret_cast<const Pack<T, lanes>*>(data + at[k]);
    Pack<T, lanes> repeated;
    if (data) repeated.at[0] = data[at[k]];
    else memcpy(&repeated.at[0], &a.operands[k].bits, sizeof(T));
    for (int lane = 1; lane < lanes; ++lane) repeated.at[lane] = repeated.at[0];
    return repeated;
}

template <class Values, class Arguments> INLINE void deliver(const Arguments& a, const int64_t* at, int k, const Values& values) {
    *reinterpret_cast<Values*>(static_cast<char*>(a.operands[k].data) + at[k] * sizeof(values.at[0])) = values;
}

// The compiler cannot see through this, so it joins no product to the next op's sum, and each op rounds as it does alone.
template <class T> INLINE T rounded(T x, uint64_t zero) {
    if constexpr (!floating<T>) return x;
    else if constexpr (sizeof(T) == 4) return __uint_as_float(__float_as_uint(x) ^ uint32_t(zero));
    else return __longlong_as_double(__double_as_longlong(x) ^ zero);
}
)cuda";

inline constexpr Kernel chain_kernel{
    "chain", {walk_types, walk_source, functions_source, chain_types, chain_source}, R"cuda(
INLINE void run(const ChainArguments<most>& a) {
    for (int64_t i = lanes * thread_number(); i < a.walk.numel; i += lanes * thread_count()) {
        int64_t at[operands];
        locate(a.walk, i, at);
        all_links(a, at);
    }
}
)cuda"};

class Chain {
public:
    /// A kernel's arguments have room for this many, and for as many links.
    static constexpr size_t most_operands = 24;

    struct Link {
        const char* op;
        Printed maths;
        /// That the maths takes, and of the op's result.
        DType dtype, result;
        /// Each is an input of the chain or, counting on after those, the result of an earlier link.
        std::vector<size_t> arguments = {};
        bool is_output = false;
    };

    /// `operands` are the layouts of the inputs, which broadcast or are single numbers on the host, and then of the
    /// outputs, which lie alike.
    Chain(std::span<const Link> links, std::span<const View* const> operands)
        : source_(kept(source_of(links, operands))) {
        if (operands.size() <= few_operands && links.size() <= few_operands)
            arguments_ = arguments_for<few_operands>(links, operands);
        else
            arguments_ = arguments_for<most_operands>(links, operands);
    }

    void run(detail::LeanSpan<const View* const> operands) const {
        std::visit([&](const auto& arguments) { launch(arguments, operands); }, arguments_);
    }

private:
    /// Most chains are short, and small arguments are quicker to compare and to launch.
    static constexpr int few_operands = 8;

    template <int most>
    static ChainArguments<most> arguments_for(std::span<const Link> links, std::span<const View* const> operands) {
        const View& out = *operands.back();
        ChainArguments<most> a{};
        for (size_t i = 0; i < links.size(); ++i) a.ops[i] = links[i].op;
        a.walk = walk_over<most>(out.shape, out.memory_order(), {operands.data(), operands.size()});
        return a;
    }

    template <int most>
    void launch(ChainArguments<most> a, detail::LeanSpan<const View* const> operands) const {
        const Device device = operands.back()->device;
        a.faults = faults(device, nullptr);
        bool packed = a.walk.axes[0].size.value % 4 == 0;
        for (size_t k = 0; k < operands.size(); ++k) {
            a.operands[k] = elements_of(*operands[k]);
            packed = packed && lies_in_packs(a.walk, k, a.operands[k]);
        }
        const int64_t lanes = packed ? 4 : 1;
        chain_kernel.launch(device, grid_over(a.walk.numel / lanes, 128), a,
                            {{"most", most}, {"operands", std::ssize(operands)}, {"lanes", lanes}, source_});
    }

    static std::string source_of(std::span<const Link> links, std::span<const View* const> operands) {
        using detail::joined;
        const size_t inputs = operands.size() - std::ranges::count(links, true, &Link::is_output);
        std::string functions, loads, steps, stores;
        const auto declared = [](DType dtype, size_t value) {
            return joined("    Pack<", type_name(dtype), ", lanes> p", value);
        };
        for (size_t k = 0; k < inputs; ++k)
            loads += joined(declared(operands[k]->dtype, k), " = fetch<", type_name(operands[k]->dtype),
                            ", lanes>(a, at, ", k, ");\n");
        for (size_t i = 0, output = inputs; i < links.size(); ++i) {
            const Link& link = links[i];
            const char* const type = type_name(link.dtype);
            functions += joined("namespace link", i, " {\nusing T = ", type, ";\n", link.maths(), "}\n");
            steps += joined(declared(link.result, inputs + i),
                            ";\n    for (int lane = 0; lane < lanes; ++lane) {\n        const ", type, " x[] = {");
            for (const size_t value : link.arguments) steps += joined("convert<", type, ">(p", value, ".at[lane]), ");
            steps +=
                joined("};\n        p", inputs + i, ".at[lane] = rounded(convert<", type_name(link.result), ">(link", i,
                       "::maths({a.ops[", i, "], a.faults.raised, a.faults.fault}, x)), a.zero);\n    }\n");
            if (link.is_output) stores += joined("    deliver(a, at, ", output++, ", p", inputs + i, ");\n");
        }
        return joined(functions, "INLINE void all_links(const ChainArguments<most>& a, const int64_t* at) {\n", loads,
                      steps, stores, "}\n");
    }

    /// Kernels are never unloaded, and are known by the address of their text. So equal chains share one.
    static const std::string* kept(std::string text) {
        static auto* const texts = new std::set<std::string>;
        static constinit std::mutex mutex;
        const std::lock_guard lock(mutex);
        return &*texts->insert(std::move(text)).first;
    }

    const std::string* source_;
    std::variant<ChainArguments<few_operands>, ChainArguments<most_operands>> arguments_;
};

} // namespace reel::cuda

#endif
