// An epilogue sees each element of a product once, and only when it is final, whichever way the product is computed.
#include <reel/cpu/matmul.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <algorithm>
#include <random>
#include <span>
#include <vector>

namespace reel::cpu {
namespace {

/// Small whole numbers, whose sums are exact in any order.
struct Filled {
    std::vector<float> elements;
    Matrix<float> matrix;

    Filled(std::mt19937& random, int64_t rows, int64_t cols, unsigned percent_nonzero) : elements(rows * cols) {
        for (float& x : elements) x = random() % 100 < percent_nonzero ? static_cast<float>(random() % 9) - 4 : 0;
        const bool turned = random() % 2;
        matrix = {elements.data(), rows, cols, turned ? 1 : cols, turned ? rows : 1};
    }
};

} // namespace

TEST_CASE("an epilogue follows every method, orientation and cut") {
    const int seed = GENERATE(range(0, 90));
    std::mt19937 random(seed);
    const auto up_to = [&](int64_t most) { return 1 + static_cast<int64_t>(random() % most); };
    const bool deep = seed % 10 == 0;
    const int64_t rows = deep ? 48 + up_to(9) : up_to(40), cols = up_to(deep ? 70 : 150);
    const int64_t depth = deep ? 2048 + up_to(200) : up_to(140);
    Filled a(random, rows, depth, 40), b(random, depth, cols, 100), bias(random, 1, cols, 100);
    const Filled c(random, rows, cols, 100);
    if (seed % 4 == 0) b.elements[random() % b.elements.size()] = std::numeric_limits<float>::infinity();

    const auto square = [](const detail::Finished& block) {
        for (int64_t run = 0; run < block.runs; ++run)
            for (float& x : std::span(reinterpret_cast<float*>(block.data) + run * block.step, block.length)) x *= x;
    };
    const detail::Epilogue epilogue{.run = square, .streams = seed % 11 == 0};
    if (deep) std::ranges::fill(bias.elements, 0);
    const Matrix<float> row_of_bias{deep ? nullptr : bias.elements.data(), rows, cols, 0, 1};
    const Product<float> product{c.matrix, a.matrix, b.matrix, row_of_bias, &arithmetic_of<float>, &epilogue};
    Plan plan{seed % 3 ? Method::nonzeros : Method::tiles,
              seed % 7 == 0,
              {.down = static_cast<int>(up_to(2)), .across = static_cast<int>(up_to(2))}};
    if (a.matrix.has_dense_rows() && b.matrix.row_step == 1 && seed % 2) plan.method = Method::dots;
    if (seed % 20 == 10 || seed % 9 == 1)
        run_product(product);
    else
        for (int part = 0; part < plan.cut.threads(); ++part) run_piece(plan, product, part);

    int64_t wrong = 0;
    for (int64_t row = 0; row < rows; ++row)
        for (int64_t col = 0; col < cols; ++col) {
            float sum = bias.elements[col];
            for (int64_t k = 0; k < depth; ++k) sum += *a.matrix.at(row, k) * *b.matrix.at(k, col);
            const float found = *c.matrix.at(row, col);
            wrong += std::isnan(sum) ? !std::isnan(found) : found != sum * sum;
        }
    CAPTURE(seed, rows, depth, cols);
    CHECK(wrong == 0);
}

} // namespace reel::cpu
