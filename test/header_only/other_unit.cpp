#include "other_unit.hpp"

using namespace reel;

const OtherUnit* other_unit() {
    static constexpr OtherUnit unit{.vector_bytes = sizeof(xsimd::batch<float>),
                                    .square = [](const Tensor& x) { return x * x; },
                                    .draw = [] { return rand(4); },
                                    .thread_count = get_num_threads,
                                    .memory_stats = memory_stats,
                                    .backward = [](const Tensor& loss) { loss.backward(); },
                                    .largest_cube = [](const Tensor& x) { return amax(square(x) * x, 1); },
                                    .traced = [](const OtherUnit::Function& f) -> OtherUnit::Function {
                                        return trace([f](Tensor x) { return f(x); });
                                    },
                                    .path_in =
                                        [](const nn::Module& module) {
                                            const auto scope = module.name_scope();
                                            return detail::scope_path();
                                        }};
    return &unit;
}
