#include <reel/reel.hpp>
#include <reel/xtensor.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <xtensor/containers/xarray.hpp>
#include <xtensor/containers/xfixed.hpp>
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/core/xmath.hpp>
#include <xtensor/misc/xmanipulation.hpp>
#include <xtensor/views/xview.hpp>

using namespace reel;
using Catch::Matchers::ContainsSubstring;

TEST_CASE("as_xtensor is a read-only view of the same memory") {
    const Tensor x = reshape(arange(6, f32), {2, 3});
    auto view = as_xtensor<float>(x);
    CHECK(&view(0, 0) == x.layout().as<float>());
    CHECK(view(1, 2) == 5);
    CHECK(xt::sum(view)() == 15);
    STATIC_CHECK(!std::is_assignable_v<decltype(view(0, 0)), float>);
    CHECK_THROWS_WITH(as_xtensor<double>(x), ContainsSubstring("asks for f64 but the tensor is f32"));
    CHECK_THROWS_AS(as_xtensor<float>(Tensor()), Error);
}

TEST_CASE("as_xtensor follows any strides") {
    const Tensor x = reshape(arange(24, f32), {2, 3, 4});
    for (const Tensor& part : {x, permute(x, {2, 0, 1}), slice(x, 2, 1, 4, 2), slice(x, 1, 1, 2), select(x, 2, 3),
                               expand(slice(x, 1, 2), {2, 5, 4}), sum(x), slice(x, 1, 0, 0)}) {
        CAPTURE(part.shape());
        const auto view = as_xtensor<float>(part);
        const xt::xarray<float> copy = view, doubled = view + view;
        CHECK(std::ssize(view) == part.numel());
        CHECK(std::vector<float>(copy.begin(), copy.end()) == part.to_vector<float>());
        CHECK(tensor(doubled).to_vector<float>() == (2 * part).to_vector<float>());
        CHECK(tensor(view).shape() == part.shape());
        CHECK(tensor(view).to_vector<float>() == part.to_vector<float>());
    }
    const Tensor column = tensor({1.F, 2.F}, {2, 1}), row = tensor({10.F, 20.F, 30.F});
    CHECK(tensor(as_xtensor<float>(column) * as_xtensor<float>(row)).to_vector<int>() ==
          std::vector{10, 20, 30, 20, 40, 60});
}

TEST_CASE("as_xtensor keeps the values that it was given") {
    const auto of_temporary = [] {
        const auto first = as_xtensor<int64_t>(arange(4));
        return decltype(first)(first);
    }();
    const Tensor reuses_freed_memory = full({4}, 9);
    CHECK(tensor(of_temporary).to_vector<int>() == std::vector{0, 1, 2, 3});

    Tensor x = ones({3});
    const auto before = as_xtensor<float>(x);
    x += 1;
    CHECK(before(0) == 1);
}

TEST_CASE("tensor copies any expression") {
    xt::xarray<double> a = {{1, 2, 3}, {4, 5, 6}};
    const Tensor copy = tensor(a);
    CHECK(copy.dtype() == f64);
    CHECK(copy.shape() == Shape{2, 3});
    CHECK(tensor(a * 2 + 1).to_vector<int>() == std::vector{3, 5, 7, 9, 11, 13});
    CHECK(tensor(xt::transpose(a)).to_vector<int>() == std::vector{1, 4, 2, 5, 3, 6});
    CHECK(tensor(xt::view(a, 1, xt::range(2, 0, -1))).to_vector<int>() == std::vector{6, 5});

    const xt::xtensor<int, 2, xt::layout_type::column_major> by_columns = {{1, 2, 3}, {4, 5, 6}};
    CHECK(tensor(by_columns).dtype() == i32);
    CHECK(tensor(by_columns).to_vector<int>() == std::vector{1, 2, 3, 4, 5, 6});
    CHECK(tensor(xt::xtensor_fixed<short, xt::xshape<2>>{-1, 7}).to_vector<int>() == std::vector{-1, 7});

    const Tensor mask = tensor(a > 4);
    CHECK(mask.dtype() == boolean);
    CHECK(mask.to_vector<int>() == std::vector{0, 0, 0, 0, 1, 1});
    CHECK(as_xtensor<bool>(mask)(1, 1));

    const Tensor total = tensor(xt::sum(a));
    CHECK(total.rank() == 0);
    CHECK(total.item<double>() == 21);

    a(0, 0) = 100;
    CHECK(copy.to_vector<int>()[0] == 1);
}
