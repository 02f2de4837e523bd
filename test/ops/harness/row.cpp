#include "row.hpp"

namespace reel::testing {
namespace {

std::vector<Row>& all_rows() {
    static std::vector<Row> rows;
    return rows;
}

} // namespace

Row& Row::ulps(double count) {
    allowed_ulps = count;
    return *this;
}

Row& Row::cancels() {
    may_cancel = true;
    return *this;
}

Row& Row::underflows() {
    may_underflow = true;
    return *this;
}

Row& Row::any_zero_sign() {
    has_signed_zeros = false;
    return *this;
}

Row& Row::random() {
    is_random = true;
    return *this;
}

Row& Row::shares_sums() {
    has_shared_sums = true;
    return *this;
}

Row& Row::untraceable(const char* text) {
    trace_refusal = text;
    return *this;
}

Row& Row::domain(const char* input, Domain domain) {
    bounds[input] = {domain, true, false};
    return *this;
}

Row& Row::within(const char* input, Domain domain) {
    bounds[input] = {domain, true, true};
    return *this;
}

Row& Row::differs(const char* reason, const char* condition) {
    differences.push_back({0, reason, condition});
    return *this;
}

Row& Row::gradients_differ(const char* reason, const char* condition) {
    differences.push_back({1, reason, condition});
    return *this;
}

Row& Row::second_gradients_differ(const char* reason, const char* condition) {
    differences.push_back({2, reason, condition});
    return *this;
}

Bounds Row::bounds_of(const char* input) const {
    const auto found = bounds.find(input);
    return found == bounds.end() ? Bounds{} : found->second;
}

Sample Row::draw(const Regime& regime, uint64_t seed) const {
    for (const char letter : name) seed = seed * 1'000'003 + letter;
    Draw source(*this, regime, seed);
    sampler(source);
    return std::move(source.sample);
}

Row row(std::string name, Call call, std::string pytorch, Sampler sampler) {
    return {std::move(name), std::move(call), std::move(pytorch), std::move(sampler)};
}

Row elementwise(std::string name, Call call, std::string pytorch, Sampler sampler) {
    Row result = row(std::move(name), std::move(call), std::move(pytorch), std::move(sampler));
    result.is_elementwise = true;
    return result;
}

Row unary(std::string name, Tensor (*call)(In), std::string pytorch) {
    return elementwise(std::move(name), CALL(call(a["x"])), std::move(pytorch), [](Draw& d) { d.operands({"x"}); });
}

Row binary(std::string name, Tensor (*call)(Any, Any), std::string pytorch) {
    return elementwise(std::move(name), CALL(call(a.operand("x"), a.operand("y"))), std::move(pytorch),
                       [](Draw& d) { d.operands({"x", "y"}, Numbers::yes); });
}

Row binary(std::string name, Tensor (*call)(In, In), std::string pytorch) {
    return elementwise(std::move(name), CALL(call(a["x"], a["y"])), std::move(pytorch),
                       [](Draw& d) { d.operands({"x", "y"}); });
}

Family::Family(Rows (*rows)(), std::source_location where) {
    const std::string path = where.file_name(), file = path.substr(path.rfind('/') + 1);
    for (Row& added : rows()) {
        added.family = file.substr(0, file.rfind('.'));
        all_rows().push_back(std::move(added));
    }
}

const std::vector<Row>& table() { return all_rows(); }

} // namespace reel::testing
