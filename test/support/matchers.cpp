#include "matchers.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

namespace reel::testing {
namespace {

bool within(double actual, double expected, const Tolerance& tolerance) {
    if (std::isnan(expected)) return std::isnan(actual);
    if (actual == expected) return !tolerance.signed_zeros || std::signbit(actual) == std::signbit(expected);
    return std::isfinite(expected) &&
           std::abs(actual - expected) <= tolerance.absolute + tolerance.relative * std::abs(expected);
}

} // namespace

Holds::Holds(Plain expected, DType dtype, Tolerance tolerance)
    : expected_(rounded(std::move(expected), dtype)), dtype_(dtype), tolerance_(tolerance) {}

bool Holds::match(const Tensor& actual) const {
    std::ostringstream text;
    text.precision(17);
    text << "is " << dtype_ << ' ' << expected_.shape;
    bool same = actual.dtype() == dtype_ && actual.shape() == expected_.shape;
    const Plain found = plain(actual);
    for (int64_t i = 0; same && i < found.size(); ++i) {
        same = within(found.values[i], expected_.values[i], tolerance_);
        if (!same) text << " with " << expected_.values[i] << ", not " << found.values[i] << ", at element " << i;
    }
    difference_ = text.str();
    return same;
}

Holds equals(const Tensor& expected) { return {plain(expected), expected.dtype()}; }

Holds near(const Tensor& expected, double tolerance) {
    return {plain(expected), expected.dtype(), {tolerance, tolerance}};
}

Mentions::Mentions(std::initializer_list<const char*> texts) : texts_(texts.begin(), texts.end()) {}

bool Mentions::match(const Error& error) const {
    const std::string message = error.what();
    return std::ranges::all_of(texts_, [&](const std::string& text) { return message.find(text) != message.npos; });
}

std::string Mentions::describe() const {
    std::string description = "mentions";
    for (const std::string& text : texts_) description += " \"" + text + '"';
    return description;
}

} // namespace reel::testing
