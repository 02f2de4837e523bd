// Exports samples of every row of the table of ops.
#include "../ops/harness/row.hpp"
#include "cases.hpp"

#include <reel/core/apply.hpp>
#include <reel/ops/division.hpp>
#include <reel/ops/gather.hpp>

#include <algorithm>
#include <cstring>

namespace reel::testing {
namespace {

/// What these make of NaN, infinity and the largest numbers is up to the runtime.
bool takes_special_values(const std::string& op) {
    const char* const others[] = {"pool",        "interpolate", "_norm", "attention", "Attention",
                                  "Transformer", "lstm",        "gru",   "hardswish", "lerp"};
    return std::ranges::none_of(others, [&](const char* part) { return op.find(part) != std::string::npos; });
}

Regime regime_of(const Row& row, int index, Random& random) {
    constexpr DType dtypes[] = {f32, f64, i64, f32, u8, i32, f32, boolean};
    return {.dtype = dtypes[index % 8],
            .size = index % 11 == 10 ? Size::empty : random.pick({Size::tiny, Size::small, Size::past_vector}),
            .fill = index % 8 == 6 && takes_special_values(row.name) ? Fill::special
                                                                     : random.pick({Fill::ordinary, Fill::ties}),
            .mixed_dtypes = index % 5 == 4,
            .strided = random.one_in(2)};
}

bool mentions(const Error& error, std::initializer_list<const char*> texts) {
    return std::ranges::any_of(texts, [&](const char* text) { return std::strstr(error.what(), text); });
}

/// With the first axes that `export_onnx` takes for the batch repeated or cut to that size.
Tensors with_batch(Tensors inputs, int64_t size) {
    const auto first = std::ranges::find_if(inputs, [](const Tensor& x) { return x.rank() > 0; });
    const int64_t before = first == inputs.end() ? 0 : first->size(0);
    for (Tensor& x : inputs)
        if (x.rank() > 0 && x.size(0) == before) x = index_select(x, 0, arange(size) % before);
    return inputs;
}

void write_sample(const std::string& folder, const Row& row, int index) {
    uint64_t seed = index;
    for (const char letter : row.name) seed = seed * 31 + letter;
    Random random(seed);
    const Regime regime = regime_of(row, index, random);
    const Sample sample = row.draw(regime, seed);
    Arguments arguments(sample);
    const Tensors given = arguments.tensors;
    const auto call = [&](const Tensors& inputs) {
        Arguments own = arguments;
        own.tensors = inputs;
        return row.call(own);
    };
    const NoGrad untracked;
    std::string name = detail::joined(row.name, " #", index, regime.fill == Fill::special ? " special" : "");
    std::ranges::replace(name, '/', '_');
    Case exported(folder + "/row " + name);
    const auto add_run = [&](const Tensors& inputs) {
        try {
            exported.add_run(inputs, call(inputs));
            return true;
        } catch (const Error&) {
            return false;
        }
    };
    if (!add_run(given)) return;
    // Many samples fix a size that goes with the first axis, and so have no other batch. A batch of 1 is not squeezed.
    for (const bool dynamic : {index % 2 == 0 && !name.starts_with("squeeze"), false}) {
        try {
            io::export_onnx(exported.model(), {.dynamic_batch = dynamic}, call, given);
        } catch (const Error& error) {
            if (dynamic) continue;
            if (mentions(error,
                         {"cannot be traced", "traced value", "random numbers", "manual_seed",
                          "no kernel for it in f64", "gives no tensor", "\"erfinv\"", "\"batch_norm.updating\""}))
                return;
            throw Error(name + ": " + error.what());
        }
        if (dynamic)
            for (const int64_t size : {1, 2, 11}) add_run(with_batch(given, size));
        return exported.write();
    }
}

} // namespace

void write_rows(const std::string& folder, int samples) {
    std::string errors;
    for (const Row& row : table()) {
        try {
            for (int index = 0; index < samples && !row.is_random; ++index) write_sample(folder, row, index);
        } catch (const Error& error) {
            errors += detail::joined(error.what(), "\n");
        }
    }
    if (!errors.empty()) throw Error(errors);
}

} // namespace reel::testing
