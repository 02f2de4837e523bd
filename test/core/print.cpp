#include "../support/matchers.hpp"

#include <sstream>

namespace reel::testing {
namespace {

std::string printed(const Tensor& x) {
    std::ostringstream out;
    out << x;
    return out.str();
}

} // namespace

TEST_CASE("printing shows the values, shape and dtype") {
    CHECK(printed(tensor(3.F)) == "tensor(3., dtype=f32)");
    CHECK(printed(tensor({1, -20})) == "tensor([  1, -20], shape=[2], dtype=i64)");
    CHECK(printed(tensor({true, false})) == "tensor([ true, false], shape=[2], dtype=boolean)");
    CHECK(printed(full(1, 65, u8)) == "tensor([65], shape=[1], dtype=u8)");
    CHECK(printed(tensor(std::numeric_limits<int64_t>::min())) == "tensor(-9223372036854775808, dtype=i64)");
    CHECK(printed(zeros({2, 0})) == "tensor([], shape=[2, 0], dtype=f32)");
    CHECK(printed(Variable(tensor(0.5))) == "tensor(0.5000, dtype=f64, tracked)");
    CHECK(printed(Tensor()) == "tensor(undefined)");
}

TEST_CASE("printing picks one notation for all the values") {
    CHECK(printed(tensor({1., 0.25})) == "tensor([1.0000, 0.2500], shape=[2], dtype=f64)");
    CHECK(printed(tensor({1., -1e300})) == "tensor([  1.0000e+00, -1.0000e+300], shape=[2], dtype=f64)");
    CHECK(printed(tensor({0., 1e-5})) == "tensor([0.0000e+00, 1.0000e-05], shape=[2], dtype=f64)");
    CHECK(printed(tensor({-nan, -inf, 2.})) == "tensor([ nan, -inf,   2.], shape=[3], dtype=f64)");
}

TEST_CASE("printing lays out the axes of a view as the user sees them") {
    CHECK(printed(transpose(reshape(arange(8), {2, 2, 2}), 1, 2)) == "tensor([[[0, 2],\n"
                                                                     "         [1, 3]],\n"
                                                                     "\n"
                                                                     "        [[4, 6],\n"
                                                                     "         [5, 7]]], shape=[2, 2, 2], dtype=i64)");
}

TEST_CASE("printing wraps long rows and summarises past 1,000 elements") {
    std::istringstream whole(printed(arange(1000)));
    CHECK(whole.str().find("...") == std::string::npos);
    for (std::string line; std::getline(whole, line) && !whole.eof();) CHECK(line.size() <= 100);

    CHECK(printed(arange(1001)) == "tensor([   0,    1,    2, ...,  998,  999, 1000], shape=[1001], dtype=i64)");
    CHECK(printed(reshape(arange(1001), {-1, 1})) == "tensor([[   0],\n"
                                                     "        [   1],\n"
                                                     "        [   2],\n"
                                                     "        ...,\n"
                                                     "        [ 998],\n"
                                                     "        [ 999],\n"
                                                     "        [1000]], shape=[1001, 1], dtype=i64)");
    CHECK(printed(expand(ones({}), std::vector(max_rank, 10))).size() < 100'000);
}

} // namespace reel::testing
