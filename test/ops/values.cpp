// Every op's results against its reference: in each dtype, on special values, and on empty inputs.
#include "op_case.hpp"

#include <cmath>
#include <numbers>

namespace reel::testing {
namespace {

template <class T>
std::vector<double> special_values() {
    using Limits = std::numeric_limits<T>;
    const double largest = Limits::max(), smallest = Limits::min(), tiniest = Limits::denorm_min();
    std::vector<double> values{nan};
    for (const double size :
         {0., tiniest, smallest / 3, smallest, 1e-20, 1e-4, 0.5, 1 - double{Limits::epsilon()}, 1., 2., 3.,
          // Where exp leaves the finite numbers, the normal ones and all of them, and where a square does.
          std::log(largest) - 0.01, std::log(largest) + 0.01, -std::log(smallest) + 0.5, -std::log(tiniest) - 0.5,
          -std::log(tiniest) + 1, std::sqrt(largest) * 2,
          // Where tanh saturates, and where sin and cos need ever more digits of pi.
          10., 20., std::numbers::pi, 100 * std::numbers::pi, 1e4, 1e6, 1e9, 1e18, largest / 3, largest, inf})
        for (const double sign : {1, -1}) values.push_back(static_cast<T>(sign * size));
    return values;
}

void check_values(const Sample& sample) { CHECK_THAT(sample.op.call(sample.inputs()), sample.expected()); }

/// Every combination of special values, both filling the whole tensor and with other combinations as neighbours.
void check_special_elements(const OpCase& op, DType dtype) {
    const std::vector<double> specials = dtype == f32 ? special_values<float>() : special_values<double>();
    Sample sample(op, dtype, body_and_tail);
    size_t combinations = 1;
    for (size_t i = 0; i < op.inputs.size(); ++i) {
        if (op.inputs[i].shape != Shape(n)) return;
        if (sample.varies(i)) combinations *= specials.size();
    }
    for (size_t last = 0; last < combinations; ++last)
        for (const size_t step : {0, 1}) {
            std::vector<double> last_elements;
            for (size_t i = 0, period = 1; i < op.inputs.size(); ++i) {
                if (!sample.varies(i)) continue;
                for (size_t back = 0; back < body_and_tail; ++back)
                    sample.values[i].values.rbegin()[back] = specials[(last + back * step) / period % specials.size()];
                last_elements.push_back(sample.values[i].values.back());
                period *= specials.size();
            }
            CAPTURE(dtype, step, last_elements);
            REQUIRE_THAT(op.call(sample.inputs()), sample.expected());
        }
}

/// One special value among ordinary ones.
void check_special_spreading(const OpCase& op, DType dtype) {
    for (size_t i = 0; i < op.inputs.size(); ++i)
        for (const double special : {nan, inf, -inf, -0., 1e-40})
            for (const bool at_end : {false, true}) {
                Sample sample(op, dtype, body_and_tail);
                if (!sample.varies(i)) continue;
                // C++ leaves these casts undefined, so there is no reference.
                if (op.name.starts_with("to ") && !is_floating(*op.result_dtype(dtype)) && !std::isfinite(special))
                    continue;
                std::vector<double>& values = sample.values[i].values;
                (at_end ? values.back() : values.front()) = rounded(special, dtype);
                CAPTURE(dtype, i, special, at_end);
                check_values(sample);
            }
}

} // namespace

TEST_CASE("ops give the reference's values and dtype, or refuse the input's dtype") {
    for_each_op([](const OpCase& op) {
        for (const DType dtype : all_dtypes)
            for (const int64_t size : {int64_t{1}, int64_t{3}, body_and_tail}) {
                CAPTURE(dtype, size);
                const Sample sample(op, dtype, size);
                if (op.result_dtype(dtype))
                    check_values(sample);
                else
                    CHECK_ERROR(op.call(sample.inputs()), name_of(dtype));
            }
    });
}

TEST_CASE("elementwise ops keep their accuracy at every magnitude") {
    for_each_op([](const OpCase& op) {
        if (!op.elementwise || op.inputs.size() > 1) return;
        for (const DType dtype : floating_dtypes)
            for (const double exponents : {10, dtype == f32 ? 127 : 1023}) {
                Sample sample(op, dtype, 20'000);
                Random random(1);
                for (double& value : sample.values[0].values)
                    value = rounded(random.pick({1, -1}) * std::exp2(exponents * (2 * random.real() - 1)), dtype);
                CAPTURE(dtype, exponents);
                check_values(sample);
            }
    });
}

TEST_CASE("ops treat special values as the C library does") {
    for_each_op([](const OpCase& op) {
        for (const DType dtype : floating_dtypes) {
            if (op.elementwise) check_special_elements(op, dtype);
            check_special_spreading(op, dtype);
        }
    });
}

TEST_CASE("ops take empty inputs, forward and backward") {
    for_each_op([](const OpCase& op) {
        const Sample sample(op, f32, 0);
        const Tensors inputs = sample.inputs(Tracked::yes);
        std::optional<Holds> expected;
        try {
            expected.emplace(sample.expected());
        } catch (const std::domain_error&) {
            CHECK_ERROR(op.call(inputs), "empty");
            return;
        }
        const Tensor output = op.call(inputs);
        CHECK_THAT(output, *expected);
        if (!op.differentiable() || std::ranges::all_of(inputs, &Tensor::numel)) return;
        const Tensors tracked = tracked_among(inputs);
        for (const bool create_graph : {false, true}) {
            const Tensors gradients = gradients_of(op, inputs, {}, create_graph);
            for (size_t i = 0; i < tracked.size(); ++i) {
                // Only a bias both has elements and reaches the result.
                const bool is_bias = tracked[i].numel() > 0 && output.numel() > 0;
                CHECK_THAT(gradients[i],
                           is_bias ? near(sum(upstream_for(output), 0)) : equals(zeros(tracked[i].shape())));
            }
        }
    });
}

} // namespace reel::testing
