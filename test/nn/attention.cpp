// What the table of ops cannot show: dropout, long sequences, memory and extreme masks.
#include "../support/matchers.hpp"

#include <catch2/generators/catch_generators.hpp>

using namespace reel;
using namespace reel::testing;

namespace {

Tensor plain_attention(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& added) {
    return matmul(softmax(matmul(q, transpose(k, -1, -2)) / std::sqrt(q.size(-1)) + added, -1), v);
}

/// The result, then its gradients for an upstream that depends only on the shape.
std::vector<Tensor> with_gradients(const Tensor& y, const std::vector<Tensor>& inputs, bool create_graph = false) {
    auto all = grad(y, inputs, {.grad_output = randn_like(y, Generator(1)), .create_graph = create_graph});
    all.insert(all.begin(), y);
    return all;
}

void check_near(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected, double tolerance) {
    for (size_t i = 0; i < expected.size(); ++i) CHECK_THAT(actual.at(i), near(expected[i], tolerance));
}

} // namespace

TEST_CASE("attention over several blocks equals the plain formula, whatever the threads") {
    const auto [queries, keys] =
        GENERATE(std::pair{150, 150}, std::pair{67, 200}, std::pair{200, 67}, std::pair{1, 131}, std::pair{3, 70});
    const bool causal = GENERATE(false, true);
    manual_seed(0);
    const Variable q(randn({queries, 19})), k(randn({keys, 19})), v(randn({keys, 35}));
    const Tensor added = randn({queries, keys}), future = triu(full({queries, keys}, -inf), causal ? 1 : keys);
    const auto run = [&](int threads) {
        const Threads count(threads);
        return with_gradients(scaled_dot_product_attention(q, k, v, added, 0, causal), {q, k, v});
    };
    check_near(run(1), with_gradients(plain_attention(q, k, v, added + future), {q, k, v}), 1e-5);
    check_near(run(3), run(1), 0);
}

TEST_CASE("a step of generation gives the last row of causal attention") {
    const int64_t keys = GENERATE(1, 16, 131), kind = GENERATE(0, 1, 2);
    const Tensor q = randn({2, 3, keys, 19}), k = randn({2, 3, keys, 19}), v = randn({2, 3, keys, 80});
    const Tensor mask = kind == 0 ? Tensor() : kind == 1 ? randn(keys) : rand({2, 3, 1, keys}) < 0.6;
    CHECK_THAT(scaled_dot_product_attention(slice(q, 2, -1), k, v, mask),
               near(slice(scaled_dot_product_attention(q, k, v, mask, 0, true), 2, -1), 1e-5));
}

TEST_CASE("a query that sees no key gives zeros and finite gradients") {
    const bool additive = GENERATE(false, true), create_graph = GENERATE(false, true);
    const Variable q(randn({3, 4})), k(randn({67, 4})), v(randn({67, 2}));
    const Tensor seen = expand(unsqueeze(arange(3) != 1, 1), {3, 67});
    const auto all = with_gradients(scaled_dot_product_attention(q, k, v, additive ? where(seen, 0, -inf) : seen),
                                    {q, k, v}, create_graph);
    CHECK_THAT(all[0][1], equals(zeros(2)));
    CHECK_THAT(all[1][1], equals(zeros(4)));
    for (const Tensor& x : all) CHECK(reel::all(isfinite(x)).item<bool>());
}

TEST_CASE("a mask of the lowest number for every key leaves equal weights, in the gradient too") {
    const Variable v(randn({5, 2}));
    const Tensor y = scaled_dot_product_attention(randn({1, 4}), randn({5, 4}), v,
                                                  full({1, 5}, std::numeric_limits<float>::lowest()));
    CHECK_THAT(y, near(mean(v, 0, true)));
    CHECK_THAT(grad(sum(y), {v})[0], near(full({5, 2}, 0.2)));
}

TEST_CASE("a NaN or an infinite score spoils the queries that see it, and no others") {
    const int64_t at = GENERATE(0, 40, 66);
    Tensor k = ones({67, 4});
    k.set({at, 2}, GENERATE(inf, std::numeric_limits<double>::quiet_NaN()));
    const Tensor y = scaled_dot_product_attention(ones({67, 4}), k, ones({67, 1}), {.is_causal = true});
    CHECK_THAT(flatten(isnan(y)), equals(arange(67) >= at));
}

TEST_CASE("attention drops single weights, and the same ones in every path") {
    const Tensor q = zeros({2, 3, 70, 4}), identity = eye(70);
    const Tensor kept = scaled_dot_product_attention(q, q, identity, {.dropout_p = 0.75}) * 70;
    CHECK_THAT(kept, near((kept != 0) * 4.0));
    CHECK_THAT(mean(kept), near(tensor(1.F), 0.02));
    for (const int axis : {0, 1, 2, 3}) // neighbours are independent
        CHECK_THAT(mean(slice(kept, axis, 1) * slice(kept, axis, 0, -1)), near(tensor(1.F), 0.06));
    CHECK_THAT(scaled_dot_product_attention(q, q, identity, {.dropout_p = 1}), equals(zeros({2, 3, 70, 70})));

    const Variable qkv(randn({2, 75, 18}, f64));
    const bool causal = GENERATE(false, true);
    const auto run = [&](const Tensor& mask, bool create_graph) {
        manual_seed(5);
        return with_gradients(self_attention(qkv, 2, {mask, 0.3, causal}), {qkv}, create_graph);
    };
    check_near(run({}, false), run({}, true), 1e-12);
    check_near(run({}, false), run(Variable(zeros({}, f64)), false), 1e-12);
}

TEST_CASE("attention takes memory in proportion to the length") {
    const Threads one(1); // each thread that joins in would add its workspace
    constexpr int64_t length = 3000;
    const Variable x(randn({length, 2}));
    release_cached_memory();
    const int64_t before = memory_stats().reserved_bytes;
    sum(scaled_dot_product_attention(x, x, x, arange(length) != 5, 0.1, true)).backward();
    CHECK(memory_stats().reserved_bytes - before < length * length / 2);
}

TEST_CASE("attention names what is wrong with its arguments") {
    const Tensor x = ones({2, 3, 4});
    CHECK_ERROR(scaled_dot_product_attention(x, x, ones({2, 5, 4})), "[2, 5, 4]", "keys");
    CHECK_ERROR(scaled_dot_product_attention(x, x, x.to(f64)), "f64");
    CHECK_ERROR(scaled_dot_product_attention(x.to(i64), x.to(i64), x.to(i64)), "i64");
    CHECK_ERROR(scaled_dot_product_attention(x, x, x, ones({3, 4})), "[3, 4]", "[2, 3, 3]");
    CHECK_ERROR(scaled_dot_product_attention(x, x, x, ones({3, 3}, i64)), "mask", "i64");
    CHECK_ERROR(scaled_dot_product_attention(x, x, x, {.dropout_p = 1.5}), "1.5");
    CHECK_ERROR(scaled_dot_product_attention(ones({3, 3, 4}), x, x, {.enable_gqa = true}), "must divide");
    CHECK_ERROR(self_attention(x, 1), "[2, 3, 4]", "3 * heads");
}

TEST_CASE("MultiheadAttention starts as PyTorch's does, and drops weights only in training") {
    manual_seed(0);
    const nn::MultiheadAttention attention(64, 4, {.dropout = 0.5});
    CHECK_THAT(max(abs(*attention.in_proj_weight)), near(tensor(std::sqrt(6.F / 256)), 1e-3));
    CHECK_THAT(max(abs(attention.out_proj.weight)), near(tensor(1.F / 8), 1e-3));
    CHECK_THAT(cat({*attention.in_proj_bias, *attention.out_proj.bias}), equals(zeros(256)));

    const Tensor x = randn({5, 2, 64});
    CHECK_FALSE(equal(attention(x), attention(x)));
    attention.eval();
    // Equal values in other tensors take the path of cross-attention.
    const std::vector<Tensor> parameters{*attention.in_proj_weight, *attention.in_proj_bias};
    check_near(with_gradients(attention(x), parameters), with_gradients(attention(x, x + 0, x + 0), parameters), 1e-5);
}

TEST_CASE("attention layers name what is wrong with their arguments") {
    CHECK_ERROR(nn::MultiheadAttention(10, 4), "10", "num_heads");
    CHECK_ERROR(nn::TransformerEncoderLayer(8, 4, {.dropout = 2}), "dropout");
    const nn::MultiheadAttention attention(8, 2);
    const Tensor x = ones({5, 2, 8});
    CHECK_ERROR(attention(ones({5, 2, 7})), "query", "[length, batch, 8]");
    CHECK_ERROR(attention(x, ones({5, 1, 8}), ones({5, 1, 8})), "key", "[5, 1, 8]");
    CHECK_ERROR(attention(x, x, ones({4, 2, 8})), "value", "[4, 2, 8]");
    CHECK_ERROR(attention(x, {.key_padding_mask = ones({5, 2}, boolean)}), "key_padding_mask", "[2, 5]");
    CHECK_ERROR(attention(x, {.attn_mask = ones({2, 5, 5})}), "attn_mask", "[4, 5, 5]");
    CHECK_ERROR(attention(x, {.attn_mask = ones({5, 5}, i64)}), "i64");
}
