#include "properties.hpp"

#include <cmath>
#include <sstream>

namespace reel::testing {
namespace {

bool accepted(const Row& row, const Sample& sample) {
    try {
        row.call(Arguments(sample));
        return true;
    } catch (const Error&) {
        return false;
    }
}

double typical_size(const Plain& x) {
    double total = 0;
    for (const double value : x.values)
        if (std::isfinite(value)) total += std::abs(value) / static_cast<double>(x.size());
    return total;
}

} // namespace

std::string text_of(const Sample& sample) {
    std::string text = python_keywords(sample);
    for (const Input& input : sample.inputs)
        text += detail::joined("\n  ", input.name, ": ", input.dtype, " ", input.values.shape, ", ", input.layout);
    return text;
}

int for_samples(const Row& row, const Regime& regime, int count, const std::function<void(Sample&)>& check) {
    int checked = 0;
    for (int seed = 0; checked < count && seed < 4 * count; ++seed) {
        Sample sample = row.draw(regime, seed);
        if (!accepted(row, sample)) continue;
        ++checked;
        try {
            check(sample);
        } catch (const std::runtime_error& error) {
            throw Violation(detail::joined(row.name, ": ", error.what(), "\n  ", text_of(sample)));
        }
    }
    return checked;
}

void require_near(const std::string& what, const Tensors& actual, const Tensors& expected, double tolerance) {
    if (actual.size() != expected.size()) throw Violation(what + ": the number of tensors differs");
    for (size_t i = 0; i < actual.size(); ++i) {
        if (actual[i].shape() != expected[i].shape() || actual[i].dtype() != expected[i].dtype())
            throw Violation(detail::joined(what, ": tensor ", i, " is ", actual[i].dtype(), " ", actual[i].shape(),
                                           ", not ", expected[i].dtype(), " ", expected[i].shape()));
        const Plain found = plain(actual[i]), wanted = plain(expected[i]);
        const double floor = 1 + typical_size(wanted);
        for (int64_t at = 0; at < found.size(); ++at) {
            const double a = found.values[at], b = wanted.values[at];
            if ((a == b && std::signbit(a) == std::signbit(b)) || (std::isnan(a) && std::isnan(b))) continue;
            if (tolerance > 0 && std::isfinite(b) && std::abs(a - b) <= tolerance * (floor + std::abs(b))) continue;
            std::ostringstream text;
            text.precision(17);
            text << what << ": element " << at << " of tensor " << i << " is " << a << ", not " << b;
            throw Violation(text.str());
        }
    }
}

} // namespace reel::testing
